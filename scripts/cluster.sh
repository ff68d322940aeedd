#!/bin/sh
# Runs a nameserver and a replica group of three on loopback until Ctrl-C.
# Usage: cluster.sh BINARY FOLDER [SETTING...]. The folder keeps the data and the logs.
set -eu
binary=$1 folder=$2
shift 2
config=$(dirname "$0")/../deploy/cluster/broker.conf
namesrv=127.0.0.1:9876
peers='n0-127.0.0.1:10914;n1-127.0.0.1:10924;n2-127.0.0.1:10934'

pids=
started=
stop() {
	trap '' INT TERM HUP
	# shellcheck disable=SC2086 # a list
	kill $pids 2>/dev/null || true
	wait
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

# start NAME ARGUMENT...
start() {
	name=$1
	shift
	rm -f "$folder/$name.json"
	"$binary" "$@" bindAddress=127.0.0.1 --addresses-file "$folder/$name.json" >>"$folder/$name.log" 2>&1 &
	pids="$pids $!"
	started="$started $name:$!"
}

# await NAME returns once that server is ready, and fails if any has ended.
await() {
	until [ -e "$folder/$1.json" ]; do
		for server in $started; do
			if ! kill -0 "${server#*:}" 2>/dev/null; then
				echo "${server%:*} did not start:" >&2
				tail -n 3 "$folder/${server%:*}.log" >&2
				exit 1
			fi
		done
		sleep 0.05
	done
}

mkdir -p "$folder"
start nameserver nameserver
await nameserver
table="nameserver  $namesrv   pid $!"
for n in 0 1 2; do
	port=$((10911 + 10 * n))
	start "n$n" broker -c "$config" -n "$namesrv" "dLegerPeers=$peers" "dLegerSelfId=n$n" "listenPort=$port" "storePathRootDir=$folder/n$n" "$@"
	table="$table
n$n          127.0.0.1:$port  pid $!  console http://127.0.0.1:$((port + 2))/"
done
for n in 0 1 2; do
	await "n$n"
done
"$binary" health -n "$namesrv" --wait 1m >/dev/null

echo "$table"
echo "The data and the logs are in $folder. Kill the leader to see a failover. Ctrl-C stops them all."
wait
