# SeaweedFS, as a server of daemon.sh: an S3 endpoint with one bucket. It takes four ports from $s3_port up, and
# the four that are 10000 higher.

seaweedfs_program=$home/seaweedfs-program
s3_port=${MILLRACE_SERVICES_S3_PORT:-19333}
s3_bucket=millrace
s3_key=millrace
s3_secret=throw-away-4711

install_seaweedfs() { install_program "$seaweedfs_program" weed seaweedfs; }

configure_seaweedfs() {
	mkdir "$state/seaweedfs/data"
	cat >"$state/seaweedfs/s3.json" <<-JSON
		{"identities": [{
		  "name": "millrace",
		  "credentials": [{"accessKey": "$s3_key", "secretKey": "$s3_secret"}],
		  "actions": ["Admin", "Read", "Write", "List"]
		}]}
	JSON
}

run_seaweedfs() {
	launch seaweedfs seaweedfs "$seaweedfs_program/bin/weed" -logtostderr server -dir "$state/seaweedfs/data" \
		-ip 127.0.0.1 -ip.bind 127.0.0.1 -master.telemetry=false -master.resumeState -master.electionTimeout 1s \
		-master.port $((s3_port + 1)) -master.volumeSizeLimitMB 1024 \
		-volume.port $((s3_port + 2)) -volume.max 64 -filer -filer.port $((s3_port + 3)) \
		-s3 -s3.port "$s3_port" -s3.port.iceberg 0 -s3.config "$state/seaweedfs/s3.json"
}

# It listens before it can store anything. Once it has stored something, further writes wait until 15 s after its start.
ready_seaweedfs() {
	local bucket=http://127.0.0.1:$s3_port/$s3_bucket
	local signed=(--aws-sigv4 aws:amz:us-east-1:s3 --user "$s3_key:$s3_secret" --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD')
	local write=(answers "${signed[@]}" --request PUT --header 'Content-Type: text/plain' --data ready "$bucket/ready")
	{ answers "${signed[@]}" --head "$bucket" || answers "${signed[@]}" --request PUT "$bucket"; } && "${write[@]}" && "${write[@]}"
}
