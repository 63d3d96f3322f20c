#!/usr/local/bin/busybox sh
# shellcheck shell=sh
# Stands in front of the real worker, so that a test can hold one that samples or cut its report off.
assignment=/etc/thinkcap/assignment.json
asked_to() {
  busybox grep -q '"samples":true' $assignment && busybox grep -qsFf "/usr/local/bin/$1" $assignment
}

[ ! -e /usr/local/bin/slow ] || exec busybox sleep 600
trap 'exit 143' TERM
while asked_to hold 2>/dev/null; do busybox sleep 0.5; done
asked_to cut 2>/dev/null || exec real-worker "$@"
real-worker "$@" && busybox truncate -s 40 /dev/termination-log
