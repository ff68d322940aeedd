#!/bin/sh
# Says which tests cannot run on this machine, since go test names skips only under -v.
# Missing Java tools are a failure under CI.

if ! { command -v ip && unshare --net true; } >/dev/null 2>&1; then
	echo "SKIPPED: the tests of container addressing and of network partitions, which need Linux, iproute2 and root" >&2
fi

if ! command -v "${CHROMIUM:-chromium}" >/dev/null; then
	echo "SKIPPED: the console's browser tests, which need chromium on the PATH, or CHROMIUM to name it" >&2
fi

missing=
for program in java javac mvn; do
	command -v "$program" >/dev/null || missing="$missing $program"
done
[ -n "$missing" ] || exit 0
if [ -n "${CI:-}" ]; then
	echo "The Java clients and Apache RocketMQ need a JDK and Maven. Not on the PATH:$missing" >&2
	exit 1
fi
echo "SKIPPED: every test of a Java client or of Apache RocketMQ. Not on the PATH:$missing" >&2
