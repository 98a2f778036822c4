# Apache Cassandra, as a server of daemon.sh: one node that asks for a password. It needs Java 17.

cassandra_version=5.0.9
cassandra_jars=$home/cassandra-$cassandra_version
cassandra_data=$state/cassandra
cassandra_port=${MILLRACE_SERVICES_CASSANDRA_PORT:-19342}
cassandra_address=cassandra:cassandra@127.0.0.1:$cassandra_port

install_cassandra() { install_jars "$cassandra_jars" "org.apache.cassandra:cassandra-all:$cassandra_version"; }

configure_cassandra() {
	mkdir "$cassandra_data/triggers"
	cat >"$cassandra_data/cassandra.yaml" <<-CONF
		cluster_name: millrace
		num_tokens: 1
		partitioner: org.apache.cassandra.dht.Murmur3Partitioner
		endpoint_snitch: SimpleSnitch
		authenticator: PasswordAuthenticator
		listen_address: 127.0.0.1
		rpc_address: 127.0.0.1
		native_transport_port: $cassandra_port
		storage_port: $((cassandra_port + 1))
		seed_provider:
		  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
		    parameters: [{seeds: "127.0.0.1:$((cassandra_port + 1))"}]
		commitlog_sync: batch
		commitlog_total_space: 256MiB
		auto_snapshot: false
	CONF
	cat >"$cassandra_data/logback.xml" <<-CONF
		<configuration>
		  <appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%d %level %msg%n</pattern></encoder></appender>
		  <root level="INFO"><appender-ref ref="out"/></root>
		</configuration>
	CONF
}

run_cassandra() {
	local package access=()
	for package in java.base/{java.{io,lang,lang.module,lang.reflect,math,net,nio,util,util.concurrent,util.concurrent.atomic},sun.nio.ch} \
		java.base/jdk.internal.{loader,math,misc,module,ref,reflect,util.jar} java.rmi/sun.rmi.{registry,server} java.sql/java.sql \
		java.management/com.sun.jmx.remote.security java.management.rmi/com.sun.jmx.remote.internal.rmi \
		jdk.management/com.sun.management.internal; do
		access+=(--add-opens "$package=ALL-UNNAMED")
	done
	launch cassandra cassandra java "-Dcassandra.config=file://$cassandra_data/cassandra.yaml" \
		-Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 "${access[@]}" "-javaagent:$(echo "$cassandra_jars"/jamm-*.jar)" \
		"-Dcassandra.storagedir=$cassandra_data/data" "-Dcassandra.triggers_dir=$cassandra_data/triggers" \
		"-Dlogback.configurationFile=$cassandra_data/logback.xml" -Djava.net.preferIPv4Stack=true -Dcassandra-foreground=yes \
		-Dcassandra.skip_wait_for_gossip_to_settle=0 -Dcassandra.ring_delay_ms=100 -Dcassandra.superuser_setup_delay_ms=0 \
		-classpath "$cassandra_jars/*" org.apache.cassandra.service.CassandraDaemon
}

ready_cassandra() {
	grep -q 'Startup complete' "$cassandra_data/log" && grep -q 'Created default superuser' "$cassandra_data"/log*
}
