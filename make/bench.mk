# Timings beside the peers, which are installed for it. See docs/performance.md.
LM_EVAL_VERSION := 0.4.13
LM_EVAL = $(VLLM_ENV)/lm-eval-$(LM_EVAL_VERSION)
# GSM8K's test.jsonl, from github.com/openai/grade-school-math.
GSM8K ?= $(wildcard ../shared/data/benchmarks/gsm8k_test.jsonl)
BENCH_OPTIONS ?=

.PHONY: bench bench-campaign lm-eval

# One after the other, also under `make -j`.
bench:
	$(MAKE) bench-campaign
	$(MAKE) bench-engine
	$(if $(wildcard $(TRACES)),$(MAKE) bench-replay)

bench-campaign: build lm-eval
	$(if $(GSM8K),,$(error give GSM8K's test set as GSM8K=FILE))
	$(VLLM_ENV)/bin/python bench/campaign.py $(BIN)/thinkcap $(GSM8K) $(BENCH_OPTIONS)

# It goes beside vLLM, which is one of its backends.
lm-eval: vllm
	test -e $(LM_EVAL) || $(VLLM_ENV)/bin/python -m pip install --quiet --no-warn-conflicts \
	  'lm_eval[api]==$(LM_EVAL_VERSION)' accelerate
	touch $(LM_EVAL)

.PHONY: bench-million
bench-million: build
	$(PYTHON) bench/million.py $(BIN)/thinkcap target/million
