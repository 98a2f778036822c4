# shellcheck shell=bash
# What the examples' scripts share. They run in a temporary folder, with millrace on their PATH. However they end,
# what they started is stopped and the folder is removed.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
undo=:

fail() {
	echo "$0: $*" >&2
	exit 1
}

# options "NAME..." ARGUMENT... sets the variable NAME for each --NAME VALUE.
options() {
	local names=$1
	shift
	while (($# > 0)); do
		if (($# < 2)) || [[ $1 != --* || " $names " != *" ${1#--} "* ]]; then
			sed -n '2,/^$/s/^# \{0,1\}//p' "$0" >&2
			exit 2
		fi
		printf -v "${1#--}" %s "$2"
		shift 2
	done
}

# at_exit COMMAND... runs it when the script ends, before those that were named earlier.
at_exit() { undo="$(printf '%q ' "$@"); $undo"; }

# build PACKAGE... puts Go programs of this repository on the PATH.
build() { go -C "$root" build -ldflags=-w -o "$work/bin/" "$@"; }

begin() {
	trap 'trap "" INT TERM HUP PIPE; set +e; eval "$undo"' EXIT
	trap 'exit 130' INT TERM HUP PIPE
	work=$(mktemp -d "${TMPDIR:-/tmp}/millrace-example.XXXXXX")
	at_exit rm -rf "$work"
	mkdir "$work/bin"
	if [[ -n ${MILLRACE:-} ]]; then
		ln -s "$(cd "$(dirname "$MILLRACE")" && pwd)/${MILLRACE##*/}" "$work/bin/millrace"
	else
		echo "Building millrace, which takes a few minutes the first time."
		build ./cmd/millrace
	fi
	unset "${!MILLRACE_@}" # they could name a database of yours
	PATH=$work/bin:$PATH
	cd "$work"
}

# show COMMAND... prints it, and runs it.
show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

# walk FILE [FLAG...] prints each paragraph of a SQL file, and then what millrace sql answers to it.
walk() {
	local line paragraph=
	while IFS= read -r line; do
		if [[ -n $line ]]; then
			paragraph+=$line$'\n'
		elif [[ -n $paragraph ]]; then
			printf '\n%s' "$paragraph"
			millrace sql "${@:2}" -c "$paragraph" </dev/null
			paragraph=
		fi
	done < <(cat "$1" && echo)
}

# background COMMAND... starts it, and stops it when the script ends.
background() {
	"$@" &
	at_exit stop $!
}

# stop PID leaves alone a job that has ended, as Ctrl-C may have seen to: its id could be another's by now.
stop() {
	if grep -qx "$1" <<<"$(jobs -pr)"; then
		kill "$1" 2>/dev/null
		wait "$1"
	fi
}

# await TEXT LOG waits until the last background command has written that to its log.
await() {
	until grep -qs "$1" "$2"; do
		kill -0 $! 2>/dev/null || fail "$(cat "$2")"
		sleep 0.1
	done
}

# serve starts a server on free ports, and sets $url and $http.
serve() {
	background millrace serve --pg 127.0.0.1:0 --http 127.0.0.1:0 2>server.log
	await postgres:// server.log
	url=$(grep -oE 'postgres://[^" ]+' server.log)
	http=http://$(grep -oE 'http[=":/]+127[0-9.:]+' server.log | sed -n '1s/^[^0-9]*//p')
}

# stay DASHBOARD COMMAND... saves dashboard.sql, and runs the command until Ctrl-C.
stay() {
	millrace sql --url "$url" -f "$here/dashboard.sql" 2>dashboard.log || fail "$(cat dashboard.log)"
	background "${@:2}"
	trap 'exit 0' INT TERM
	printf '\nDashboard: %s\nSQL:       psql %s\nCtrl-C stops everything and deletes the data.\n' "$http/#/dashboards/$1" "$url"
	wait $!
}
