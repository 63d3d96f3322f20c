#!/usr/bin/env bash
# A real Kubernetes cluster that keeps its files in DIR. It needs root.
#
#   cluster.sh run DIR               print "ready", and run until standard input closes
#   cluster.sh up DIR                run in the background until `down`
#   cluster.sh down DIR
#   cluster.sh pid DIR               print the process that holds its namespaces; fail if it is not running
#   cluster.sh load DIR ARCHIVE...   import the image archives that are new or have changed
#   cluster.sh enter DIR COMMAND...  run a command, such as kubectl, on the node
#   cluster.sh second-node DIR       run another node until killed; call it from the cluster's network
set -euo pipefail
self=$(realpath "$0")
action=$1
dir=$(realpath -m "$2")
shift 2
export PATH=${self%/*}/../../target/cluster-tools:$PATH:/usr/sbin:/sbin

pid() {
  # Only a running cluster holds the lock, so a stale process id is never used.
  [[ -s $dir/pid ]] && ! flock --shared --nonblock "$dir/pid" true && pgrep -P "$(<"$dir/pid")"
}

enter() {
  KUBECONFIG=$dir/kubeconfig nsenter --target "$(pid)" --net --mount --wd="$PWD" "$@"
}

case $action in
  run)
    mkdir -p "${dir%/*}"
    mkdir "$dir"
    trap 'rm -rf --one-file-system "$dir"' EXIT
    (
      flock 9
      echo "$BASHPID" >&9
      exec unshare --net --mount --pid --fork --kill-child --mount-proc "${self%/*}/node.sh" "$dir"
    ) 9>"$dir/pid"
    ;;
  up)
    pid >/dev/null && exit
    # What a reboot or a kill left behind.
    [[ ! -e $dir/pid ]] || rm -rf --one-file-system "$dir"
    # A pipe that the cluster holds both ends of never closes.
    mkdir -p "${dir%/*}"
    read -r _ < <(setsid "$self" run "$dir" 0<> <(:) 2>"$dir.log") || { cat "$dir.log" >&2; exit 1; }
    ;;
  down)
    node=$(pid) || exit 0
    kill -KILL "$node"
    timeout 120 bash -c "while [[ -e \$0 ]]; do sleep 0.2; done" "$dir"
    ;;
  pid) pid ;;
  load)
    for archive; do
      stamp=$dir/loaded-${archive##*/}
      [[ $archive -nt $stamp ]] || continue
      enter ctr --namespace k8s.io images import "$archive" >/dev/null
      touch "$stamp"
    done
    ;;
  enter) enter "$@" ;;
  second-node)
    rm -rf --one-file-system "$dir/node2"
    # The link is made once this process has a network of its own, and goes with that.
    (
      while [[ $(readlink /proc/self/ns/net) == "$(readlink /proc/$$/ns/net)" ]]; do sleep 0.1; done
      ip link add node2 master cni0 up type veth peer name eth0 netns $$
    ) &
    exec unshare --net --mount --pid --fork --kill-child --mount-proc "${self%/*}/second-node.sh" "$dir"
    ;;
  *) echo "unknown action: $action" >&2; exit 2 ;;
esac
