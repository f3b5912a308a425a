#!/bin/sh
# Every commit's code must load. Only the queue's candidates get the slow tests.

for file in lib/*.sh; do
	. "./$file" || exit 1
done
case $GITHUB_REF_NAME in
submit-queue/*) ;;
*) exit 0 ;;
esac

sleep "${BUILD_SECONDS:-0}"

# expect WANT COMMAND...
expect() {
	want=$1
	shift
	got=$("$@" 2>&1)
	[ "$got" = "$want" ] && return
	got=${got#*[0-9]: } # without the shell's file and line
	echo "FAIL $file: want $want, got ${got#*.sh: }"
	exit 1
}

for file in test/*.sh; do
	. "./$file"
	echo "ok   $file"
done

# The carrier's test server is down for one run whenever this file holds something.
if [ -s "$CARRIER_OUTAGE" ]; then
	: >"$CARRIER_OUTAGE"
	echo "FAIL the carrier's test server timed out"
	exit 1
fi
