# Apache Kafka, as a server of daemon.sh: one process in KRaft mode, with a plain listener and one that asks for
# TLS and SASL.

kafka_version=4.4.0
kafka_jars=$home/kafka-$kafka_version
kafka_data=$state/kafka
kafka_port=${MILLRACE_SERVICES_KAFKA_PORT:-19392}
kafka_secure_port=$((kafka_port + 1))
kafka_controller_port=$((kafka_port + 2))
kafka_user=reader
kafka_password=throw-away-4711
kafka_java=(java -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -classpath "$kafka_jars/*")

install_kafka() {
	install_jars "$kafka_jars" "org.apache.kafka:kafka_2.13:$kafka_version" org.slf4j:slf4j-{simple,api}:2.0.17
}

configure_kafka() {
	local store=(-keystore "$kafka_data/broker.p12" -storepass "$kafka_password" -alias broker)
	keytool -genkeypair "${store[@]}" -keyalg EC -dname CN=broker -ext san=ip:127.0.0.1 -validity 30 2>>"$kafka_data/log"
	keytool -exportcert "${store[@]}" -rfc -file "$kafka_data/ca.pem" 2>>"$kafka_data/log"
	cat >"$kafka_data/server.properties" <<-CONF
		process.roles=broker,controller
		node.id=1
		log.dirs=$kafka_data/topics
		controller.quorum.voters=1@127.0.0.1:$kafka_controller_port
		controller.listener.names=CONTROLLER
		inter.broker.listener.name=OPEN
		listeners=OPEN://127.0.0.1:$kafka_port,SECURE://127.0.0.1:$kafka_secure_port,CONTROLLER://127.0.0.1:$kafka_controller_port
		listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,CONTROLLER:PLAINTEXT
		ssl.keystore.type=PKCS12
		ssl.keystore.location=$kafka_data/broker.p12
		ssl.keystore.password=$kafka_password
		sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
		listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_$kafka_user="$kafka_password";
		listener.name.secure.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
		listener.name.secure.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
		offsets.topic.replication.factor=1
		offsets.topic.num.partitions=1
		transaction.state.log.replication.factor=1
		transaction.state.log.min.isr=1
		transaction.state.log.num.partitions=1
		group.initial.rebalance.delay.ms=0
		log.cleaner.backoff.ms=500
		log.cleaner.dedupe.buffer.size=8388608
		log.segment.delete.delay.ms=1000
		broker.heartbeat.interval.ms=500
		broker.session.timeout.ms=4000
	CONF
	local account="name=$kafka_user,password=$kafka_password"
	"${kafka_java[@]}" kafka.tools.StorageTool format --config "$kafka_data/server.properties" \
		--cluster-id bWlsbHJhY2UtdGVzdGluZw --add-scram "SCRAM-SHA-256=[$account]" --add-scram "SCRAM-SHA-512=[$account]" \
		>>"$kafka_data/log" 2>&1 || { tail -n 50 "$kafka_data/log" >&2 && false; }
}

run_kafka() { launch kafka kafka "${kafka_java[@]}" kafka.Kafka "$kafka_data/server.properties"; }

ready_kafka() { grep -q 'Kafka Server started' "$kafka_data/log"; }
