# shellcheck shell=bash
# Kafka and Spark, for those who bring neither. What is downloaded stays in $home for the next run.
# shellcheck disable=SC2034,SC2154 # it shares variables with run and with the files that it reads

home=${MILLRACE_SERVICES_DIR:-${TMPDIR:-/tmp}/millrace-services}
port=${MILLRACE_SERVICES_KAFKA_PORT:-19592}
hash java 2>/dev/null || fail "Kafka and Spark need Java 17 or later"

start_kafka() {
	state=$work MILLRACE_SERVICES_KAFKA_PORT=$port
	# shellcheck source=/dev/null
	source "$root/.ci/daemon.sh" && source "$root/.ci/kafka.sh"
	[[ -d $kafka_jars ]] || hash mvn 2>/dev/null || fail "fetching Kafka needs Maven; or name your own with --broker"
	echo "Starting Kafka $kafka_version from $kafka_jars."
	install_kafka
	at_exit stop_server kafka
	start_server kafka
	disown # or bash would report its end
	broker=127.0.0.1:$port
}

install_spark() {
	echo "Installing Spark and Millrace's Python package in $home/spark."
	python3 -m venv "$home/spark"
	export PYSPARK_PYTHON=$home/spark/bin/python
	"$PYSPARK_PYTHON" -m pip install --quiet --disable-pip-version-check "$root/python[spark]"
}
