# etcd, as a server of daemon.sh: one member.

etcd_program=$home/etcd-program
etcd_port=${MILLRACE_SERVICES_ETCD_PORT:-19379}

install_etcd() { install_program "$etcd_program" etcd etcd; }

configure_etcd() { mkdir -m 700 "$state/etcd/data"; }

# The short election timeout allows leases of one second.
run_etcd() {
	local clients=http://127.0.0.1:$etcd_port peers=http://127.0.0.1:$((etcd_port + 1))
	launch etcd etcd "$etcd_program/bin/etcd" --name only --data-dir "$state/etcd/data" --log-level warn \
		--listen-client-urls "$clients" --advertise-client-urls "$clients" \
		--listen-peer-urls "$peers" --initial-advertise-peer-urls "$peers" --initial-cluster "only=$peers" \
		--heartbeat-interval 100 --election-timeout 500 --auto-compaction-retention 1h
}

ready_etcd() { answers "http://127.0.0.1:$etcd_port/health"; }
