# How .ci/services and scripts/cluster run a server. The caller sets $home, where programs are installed, and $state,
# which has a directory for each server: its data, its log and its process id.
#
# A server NAME defines configure_NAME, which fills a new directory, and run_NAME, which calls launch.

# launch NAME READY COMMAND... starts the command, which must name the server's directory, and waits until
# ready_READY NAME succeeds.
launch() {
	local name=$1 ready=$2 dir=$state/$1 deadline=$((SECONDS + 180))
	shift 2
	touch "$dir/log"
	cat "$dir/log" >>"$dir/log.earlier"
	: >"$dir/log"
	nohup "$@" </dev/null >>"$dir/log" 2>&1 &
	echo $! >"$dir/pid"
	while kill -0 $! 2>/dev/null && ((SECONDS < deadline)); do
		if "ready_$ready" "$name"; then
			return
		fi
		sleep 0.1
	done
	echo "$name did not start; $dir/log ends with:" >&2
	tail -n 50 "$dir/log" >&2
	return 1
}

# answers URL succeeds if a server on this machine does.
answers() { curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "$@"; }

# The command line is checked, since the id of a server that died may be another process's by now.
runs() {
	[[ -f $state/$1/pid && $(ps -ww -o args= -p "$(<"$state/$1/pid")") == *"$state/$1/"* ]]
}

kill_server() {
	if runs "$1"; then
		kill -KILL "$(<"$state/$1/pid")"
		while runs "$1"; do sleep 0.1; done
	fi
}

stop_server() {
	kill_server "$1"
	rm -rf "${state:?}/$1"
}

start_server() {
	stop_server "$1"
	mkdir -p "$state/$1"
	"configure_$1"
	"run_$1"
}

restart_server() {
	kill_server "$1"
	"run_$1"
}

# together COMMAND NAME... runs COMMAND NAME for all names at once, and fails if any does.
together() {
	local command=$1 name job jobs=() status=0
	for name in "${@:2}"; do
		"$command" "$name" &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do
		wait "$job" || status=1
	done
	return $status
}

# install_jars DIR GROUP:ARTIFACT:VERSION... fills a directory with those and all they need.
install_jars() {
	local dir=$1 project wanted group artifact version
	if [[ -d $dir ]]; then
		return
	fi
	if ! command -v mvn >/dev/null; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends maven default-jre-headless
	fi
	mkdir -p "$home"
	project=$(mktemp -d "$home/maven.XXXXXX")
	{
		echo '<project><modelVersion>4.0.0</modelVersion>'
		echo '<groupId>millrace</groupId><artifactId>server</artifactId><version>0</version><dependencies>'
		for wanted in "${@:2}"; do
			IFS=: read -r group artifact version <<<"$wanted"
			echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
		done
		echo '</dependencies></project>'
	} >"$project/pom.xml"
	mvn --batch-mode --quiet --file "$project/pom.xml" \
		org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
	mv "$project/target/dependency" "$dir"
	rm -rf "$project"
}

# install_program DIR PROGRAM PACKAGE installs a package of conda-forge, unless the directory has the program.
install_program() {
	if [[ ! -x $1/bin/$2 ]]; then
		micromamba create --yes --quiet --prefix "$1" --channel conda-forge "$3"
	fi
}
