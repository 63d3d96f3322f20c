# The published study's grid: three models, four benchmarks and eight budgets, with every target
# bought so that the rule can be scored. `thinkcap plan` shows what it can cost.
# GPQA is gated: accept its terms on the hub, and give a token (docs/benchmarks.md).
apiVersion: thinkcap.dev/v1alpha1
kind: BudgetCampaign
metadata:
  name: study
spec:
  models:
    - {name: qwen3-8b, source: Qwen/Qwen3-8B, engine: vllm}
    - {name: qwen3-14b, source: Qwen/Qwen3-14B, engine: vllm}
    - name: r1-distill-qwen-14b
      source: deepseek-ai/DeepSeek-R1-Distill-Qwen-14B
      engine: vllm
      holdout: true
  benchmarks:
    - {name: aime-2024, preset: aime-2024}
    - {name: aime-2025, preset: aime-2025}
    - {name: math-500, preset: math-500}
    - {name: gpqa-diamond, preset: gpqa-diamond}
  budgets:
    probe: [0, 512, 1024, 2048, 4096]
    targets: [8192, 16384, 32768]
  # The study sampled every cell afresh. `Independent` does that, for about three times the tokens.
  traces: Shared
  rule: {saturation: 0.9, deltas: [0.02, 0.05]}
  purchase: All
  store: {claimName: evals}
  execution: {packing: Model}
