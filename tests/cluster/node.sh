#!/usr/bin/env bash
# The first process of a one-node Kubernetes cluster that lives in its own network, mount and
# process namespaces. When it ends, they take every process, mount and firewall rule with them.
# Start it through cluster.sh. Pods reach nothing outside, and have no cluster DNS.
set -euo pipefail
[[ $$ == 1 ]] || { echo "start this through cluster.sh" >&2; exit 2; }
config=$(dirname "$(realpath "$0")")
cd "$1"
dir=$PWD
export KUBECONFIG=$dir/kubeconfig
mkdir -p log volumes containerd kubelet

isolate() {
  "$config/isolate.sh"
  ip link add cni0 address 02:00:0a:f4:00:01 type bridge
  ip addr add 10.244.0.1/22 dev cni0
  ip link set cni0 up
}

make_credentials() {
  local key=(-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes) token
  mkdir -m 700 pki
  openssl req "${key[@]}" -keyout pki/ca.key -out pki/ca.crt -subj /CN=test-ca
  openssl req "${key[@]}" -keyout pki/api.key -out pki/api.crt -subj /CN=kubernetes \
    -CA pki/ca.crt -CAkey pki/ca.key -addext basicConstraints=CA:FALSE \
    -addext subjectAltName=IP:10.244.0.1,IP:10.96.0.1,DNS:kubernetes.default.svc
  openssl genrsa -out pki/sa.key 2048
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >pki/tokens
  install -m 600 /dev/stdin kubeconfig <<END
apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://10.244.0.1:6443", certificate-authority: "$dir/pki/ca.crt"}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: admin}}]
current-context: test
END
}

start() { "$@" >"log/$1" 2>&1 </dev/null & }

retry() {
  for _ in {1..600}; do
    if "$@" >log/retry 2>&1; then return; fi
    sleep 0.3
  done
  echo "gave up on: $*" >&2
  tail -n 15 log/* >&2
  exit 1
}

isolate
make_credentials 2>log/openssl
mkdir /run/cni-config
cp "$config/cni.conflist" /run/cni-config

start etcd --data-dir /run/etcd
start containerd --config "$config/containerd.toml" --root "$dir/containerd"
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --advertise-address=10.244.0.1 \
  --tls-cert-file=pki/api.crt --tls-private-key-file=pki/api.key --token-auth-file=pki/tokens \
  --authorization-mode=RBAC --service-account-key-file=pki/sa.key --service-account-signing-key-file=pki/sa.key \
  --service-account-issuer=https://kubernetes.default.svc --service-cluster-ip-range=10.96.0.0/22 \
  --kubelet-preferred-address-types=InternalIP
retry kubectl get --raw /readyz

# Starts again after a crash, as it does on a real node.
kubelet() {
  until command kubelet "$@"; do sleep 1; done
}

start_node() {
  start kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --service-account-private-key-file=pki/sa.key --root-ca-file=pki/ca.crt --pvclaimbinder-sync-period=2s \
    --kube-api-qps=200 --kube-api-burst=400
  start kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  start kubelet --config "$config/kubelet.yaml" --kubeconfig="$KUBECONFIG" --root-dir="$dir/kubelet" \
    --hostname-override=node1 --node-ip=10.244.0.1
  start kube-proxy --kubeconfig="$KUBECONFIG" --hostname-override=node1 --oom-score-adj=0 --conntrack-max-per-core=0 \
    --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0
  retry kubectl wait --for=condition=Ready node/node1
}
# The operator's benchmark plays these parts itself.
[[ -n ${API_SERVER_ONLY:-} ]] || start_node

echo ready
# Whoever holds the other end of standard input owns the cluster, and cannot die without closing it.
cat >/dev/null
