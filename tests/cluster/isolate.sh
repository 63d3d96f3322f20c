#!/usr/bin/env bash
# Keeps a node from touching the host. Only a node's first process runs it.
set -euo pipefail
[[ $PPID == 1 ]] || { echo "start this through cluster.sh" >&2; exit 2; }

# The components write to fixed paths, which nodes side by side must not share.
for path in /run /var/log /var/lib/kubelet /var/lib/cni; do
  mkdir -p "$path"
  mount -t tmpfs tmpfs "$path"
done
mount --make-rshared /
ip link set lo up

# The kubelet sets these for the whole host unless it already reads the values that it wants.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  path=${setting%=*}
  echo "${setting#*=}" >"/run/${path##*/}"
  [[ ! -e /proc/sys/$path ]] || mount --bind "/run/${path##*/}" "/proc/sys/$path"
done
