#!/usr/bin/env bash
# Records what a release stores, for the tests that every later one must pass. It needs root.
#
#   release_fixtures.sh CHECKOUT OUT
#
# CHECKOUT is the release's source, after `make build cluster-tools test-images`.
set -euo pipefail
checkout=$(realpath "$1")
out=$(realpath -m "$2")
fixtures=$(realpath "${0%/*}/../tests/fixtures")
export PATH=$checkout/target/release:$checkout/target/cluster-tools:$PATH
cluster() { "$checkout/tests/cluster/cluster.sh" "$1" "$work/cluster" "${@:2}"; }
kubectl() { cluster enter kubectl "$@"; }
work=$(mktemp -d)
trap 'cluster down; rm -rf "$work"' EXIT
mkdir -p "$out"

# begin NAME PURCHASE: a folder with the manifest and the model, which becomes the current one.
begin() {
  mkdir -p "$1" && cd "$1"
  cp -r "$fixtures/mini" .
  sed "s/purchase: .*/purchase: $2/" "$fixtures/released/campaign.yaml" >campaign.yaml
}

# keep NAME STORE: exports the store's rows, and packs all but the model.
keep() {
  thinkcap export campaign.yaml --store "$2" --format jsonl >rows.jsonl
  tar --create --gzip --file "$out/$1.tar.gz" --owner=0 --group=0 --sort=name --exclude=./mini --exclude=./cache .
}

for fixture in finished:All scouted:Scout frozen:None; do
  begin "$work/${fixture%:*}" "${fixture#*:}"
  thinkcap run campaign.yaml --store store >/dev/null
  keep "${fixture%:*}" store
done

begin "$work/mid-scout" Scout
exec 3< <(exec thinkcap run campaign.yaml --store store 2>&1 >/dev/null)
run=$!
while read -r line <&3; do [[ $line != scout* ]] || kill -INT "$run"; done
keep mid-scout store

# On a cluster the operator is stopped while a scout's Job runs, so that the Job's report is waiting.
cluster up
cluster load "$checkout"/target/images/{toolbox,operator,worker}.tar
volume=$work/cluster/volumes/store
begin "$volume" Scout
chmod 777 .
helm package "$checkout/charts/thinkcap" --destination "$work" && mv "$work"/thinkcap-*.tgz "$out/chart.tgz"
kubectl patch node "$(kubectl get nodes -o 'jsonpath={..metadata.name}')" --subresource=status --type=merge \
  -p '{"status": {"capacity": {"nvidia.com/gpu": "1"}}}'
cluster enter helm install thinkcap "$out/chart.tgz" --wait --set 'worker.env[0].name=THINKCAP_DEVICE,worker.env[0].value=cpu' \
  --set=operator.image=localhost/thinkcap-operator:test --set=worker.{image,cudaImage}=localhost/thinkcap-worker:test
kubectl apply -f - <<YAML
{apiVersion: v1, kind: PersistentVolume, metadata: {name: store},
 spec: {accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, hostPath: {path: $volume}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: store},
 spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, storageClassName: "", volumeName: store}}
YAML
kubectl wait --for=condition=Established crd/budgetcampaigns.thinkcap.dev
kubectl apply -f campaign.yaml
until (($(kubectl get jobs -l thinkcap.dev/stage=scout -o name | wc -l) >= 3)); do sleep 0.1; done
kubectl scale deployment --all --replicas=0
kubectl wait --for=condition=Complete jobs -l thinkcap.dev/campaign --timeout=5m
kubectl get budgetcampaign released -o json >campaign.json
for kind in configmaps jobs pods; do kubectl get "$kind" -l thinkcap.dev/campaign -o json >"$kind.json"; done
keep cluster .
