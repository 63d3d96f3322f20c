# No thinkcap image is published. Build them, push them to your registry, and name them here.

# The namespaces whose campaigns the operator runs. When empty it runs those of the whole cluster.
namespaces: []

# Secrets for pulling the operator's image, in the release's namespace.
imagePullSecrets: []

# The keys of the labels that go from a campaign to its pods and to thinkcap_gpu_seconds_total.
campaignLabels: [team]

crd:
  # Only one release in a cluster can own the CRD. `helm uninstall` leaves it, and so every campaign.
  install: true

admissionPolicy:
  # Refuses a campaign that names a Secret or a claim that its author may not read.
  enabled: true
  # A campaign may set no pod label or annotation that starts with one of these. List the keys with
  # which your cluster's webhooks let a pod choose an image, a command or an identity.
  forbiddenPodMetadata:
    - vault.hashicorp.com/
    - sidecar.istio.io/proxyImage
    - sidecar.istio.io/userVolume
    - inject.istio.io/
    - proxy.istio.io/
    - config.linkerd.io/proxy-image
    - config.linkerd.io/init-image
    - config.linkerd.io/debug-image
    - dapr.io/
    - iam.amazonaws.com/
    - aadpodidbinding

operator:
  image: localhost/thinkcap-operator:0.1.0
  imagePullPolicy: IfNotPresent
  # One replica leads, and the others stand by.
  replicas: 1
  # A filter such as `info` or `thinkcap_operator=debug`.
  logLevel: info
  # How many succeeded Jobs each campaign keeps, and as many failed ones beside those that stall it.
  jobHistory: 3
  # A worker that makes no progress for this long is ended, and another resumes its work.
  hangSeconds: 300
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}
  podSecurityContext: {runAsUser: 65532, runAsGroup: 65532}
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

worker:
  image: localhost/thinkcap-worker:0.1.0
  # For the torch engine on a GPU.
  cudaImage: localhost/thinkcap-worker-cuda:0.1.0
  # Also for the servers.
  imagePullPolicy: IfNotPresent
  # These must exist in each campaign's namespace.
  imagePullSecrets: []
  # It must exist in each campaign's namespace. Its API token is never mounted. Use it to give
  # workers a cloud identity for the store.
  serviceAccountName: ""
  # For proxies, mirrors and closed networks: HTTPS_PROXY, NO_PROXY, HF_ENDPOINT, HF_HUB_OFFLINE.
  env: []
  # For a worker that holds no model. A model that gives no `resources` gets these too, with the
  # requests raised to what its weights need.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
  podSecurityContext:
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
  # Such as the certificate of a proxy.
  volumes: []
  volumeMounts: []

# The servers that run beside a worker when a model has no `endpoint`. Kubernetes fills in:
#   $(THINKCAP_MODEL)          the model's folder, or its GGUF file
#   $(THINKCAP_PORT)           the port to listen on
#   $(THINKCAP_GPUS)           the model's GPUs, and at least 1
#   $(THINKCAP_CONTEXT)        the tokens that one sample needs
#   $(THINKCAP_SLOTS)          `slots`, for a server that divides its context among samples
#   $(THINKCAP_SLOTS_CONTEXT)  the context times the slots
engines:
  vllm:
    image: docker.io/vllm/vllm-openai:v0.32.0
    command: [vllm, serve]
    # vLLM supports a user other than root in group 0, and writes some kernels into its own package.
    runAsGroup: 0
    writableRoot: true
    args:
      - $(THINKCAP_MODEL)
      - --host=127.0.0.1
      - --port=$(THINKCAP_PORT)
      - --tensor-parallel-size=$(THINKCAP_GPUS)
      - --max-model-len=$(THINKCAP_CONTEXT)
      - --generation-config=vllm
      - --enable-prefix-caching
    env:
      - {name: VLLM_NO_USAGE_STATS, value: "1"}
  sglang:
    image: docker.io/lmsysorg/sglang:v1.0.1
    command: [python3, -m, sglang.launch_server]
    # It compiles kernels as it starts.
    writableRoot: true
    args:
      - --model-path=$(THINKCAP_MODEL)
      - --host=127.0.0.1
      - --port=$(THINKCAP_PORT)
      - --tp-size=$(THINKCAP_GPUS)
      - --context-length=$(THINKCAP_CONTEXT)
      - --incremental-streaming-output
    env: []
  llamacpp:
    image: ghcr.io/ggml-org/llama.cpp:server-cuda-b9246
    command: [/app/llama-server]
    slots: 4
    args:
      - --model
      - $(THINKCAP_MODEL)
      - --host
      - 127.0.0.1
      - --port
      - $(THINKCAP_PORT)
      - --parallel
      - $(THINKCAP_SLOTS)
      - --ctx-size
      - $(THINKCAP_SLOTS_CONTEXT)
      - --n-gpu-layers
      - "999"
    env: []

monitoring:
  # The first three are objects of the Prometheus Operator, whose CRDs must be installed.
  # Scrapes the operator.
  serviceMonitor: {enabled: false}
  # Scrapes running workers.
  podMonitor: {enabled: false}
  # The alerts. They need both monitors.
  prometheusRule: {enabled: false}
  # The labels by which your Prometheus selects those three, such as `release: kube-prometheus-stack`.
  labels: {}
  interval: 30s
  # A ConfigMap with the Grafana dashboard, and the labels by which Grafana's sidecar finds it.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
