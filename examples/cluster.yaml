# A first campaign on a GPU cluster, with a volume for its records and its model: docs/cluster.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: evals
spec:
  accessModes: [ReadWriteMany]
  # storageClassName: nfs           # if the default class cannot be shared between nodes
  resources:
    requests: {storage: 100Gi}
---
apiVersion: thinkcap.dev/v1alpha1
kind: BudgetCampaign
metadata:
  name: aime
spec:
  models:
    - name: qwen3-8b
      source: Qwen/Qwen3-8B
      engine: vllm
      gpus: 1
      resources:
        requests: {cpu: "4", memory: 32Gi}
  benchmarks:
    - {name: aime-2024, preset: aime-2024}
  budgets:
    probe: [0, 512, 1024, 2048, 4096]
    targets: [8192, 16384, 32768]
  purchase: None                    # stop at the frozen calls, until `kubectl thinkcap buy`
  store: {claimName: evals}
  execution:
    packing: Model                  # start the server once for the probe, and once for the purchases
    maxGpuHours: 10
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
