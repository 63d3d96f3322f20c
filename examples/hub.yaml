# A small hub model on GSM8K. It runs on a laptop's CPU in a minute or two.
apiVersion: thinkcap.dev/v1alpha1
kind: BudgetCampaign
metadata:
  name: hub
spec:
  models:
    - name: smollm2
      source: HuggingFaceTB/SmolLM2-135M-Instruct
      thinking: {style: Prompted}   # it has no <think> markers
  benchmarks:
    - name: gsm8k
      preset: gsm8k                 # add `source: FILE` to read a copy of your own
      limit: 48
      seeds: 2
  budgets:
    probe: [0, 16, 32, 64, 128]
    targets: [256, 512]
    answerTokens: 16
  purchase: Estimate                # continue a sample, until each target is known to 3 points
