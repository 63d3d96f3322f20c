# Checks `thinkcap import` on fresh logs of the real lm-evaluation-harness and Inspect.
INSPECT_VERSION := 0.3.299
HARNESS_ENV = $(TOOLS)/harnesses-$(LM_EVAL_VERSION)-$(INSPECT_VERSION)

.PHONY: test-harnesses
test-harnesses: build
	test -e $(HARNESS_ENV)/ready || { $(PYTHON) -m venv --clear $(HARNESS_ENV) && \
	  $(HARNESS_ENV)/bin/python -m pip install --quiet --no-compile \
	    'lm_eval[api]==$(LM_EVAL_VERSION)' inspect-ai==$(INSPECT_VERSION) openai && \
	  touch $(HARNESS_ENV)/ready; }
	$(HARNESS_ENV)/bin/python tests/harnesses/fresh_logs.py $(BIN)/thinkcap
