#!/usr/bin/env bash
# The first process of a second node, in network, mount and process namespaces of its own. Killing it
# is a power cut. Start it through cluster.sh. Only pods that tolerate its taint run on it.
set -euo pipefail
[[ $$ == 1 ]] || { echo "start this through cluster.sh" >&2; exit 2; }
config=$(dirname "$(realpath "$0")")
dir=$1/node2
mkdir -p "$dir"

until ip link set eth0 up 2>/dev/null; do sleep 0.1; done
"$config/isolate.sh"
ip addr add 10.244.3.254/22 dev eth0
ip link add cni0 type bridge
ip addr add 10.245.0.1/22 dev cni0
ip link set cni0 up
mkdir /run/cni-config
sed s/10.244/10.245/ "$config/cni.conflist" >/run/cni-config/cni.conflist

containerd --config "$config/containerd.toml" --root "$dir/containerd" >"$dir/containerd.log" 2>&1 &
for image in toolbox worker; do
  ctr --namespace k8s.io images import "$config/../../target/images/$image.tar" >/dev/null
done
kubelet --config "$config/kubelet.yaml" --kubeconfig="$1/kubeconfig" --root-dir="$dir/kubelet" \
  --hostname-override=node2 --node-ip=10.244.3.254 --register-with-taints=test=second:NoSchedule \
  >"$dir/kubelet.log" 2>&1 &
wait
