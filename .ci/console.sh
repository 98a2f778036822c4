# The part of .ci/services that installs what checks and drives internal/console.

console_tools=$home/console
console_source=$(cd "$(dirname "$0")/../internal/console" && pwd)

install_console() {
	if ! command -v chromium-headless-shell >/dev/null; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install --yes -qq --no-install-recommends chromium-headless-shell
	fi
	if ! cmp --silent "$console_source/package.json" "$console_tools/installed"; then
		mkdir -p "$console_tools"
		cp "$console_source/package.json" "$console_tools"
		npm install --prefix "$console_tools" --loglevel error --ignore-scripts --no-audit --no-fund --no-package-lock
		cp "$console_source/package.json" "$console_tools/installed"
	fi
}

console_env() { printf 'export MILLRACE_TEST_CONSOLE_MODULES=%q\n' "$console_tools/node_modules"; }
