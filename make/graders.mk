# The worker image's Python; fuzzing the graders; and timing them beside math-verify and EvalPlus.
FUZZ_SECONDS ?= 120
GRADING_ROWS ?= ../shared/data/grading/agreed.jsonl
MATH_VERIFY := $(TOOLS)/math-verify-0.9.0
CODE_ROWS ?= $(addprefix ../shared/data/more-benchmarks/,humaneval-plus/HumanEvalPlus.jsonl.gz mbpp-plus/MbppPlus.jsonl.gz)
EVALPLUS := $(TOOLS)/evalplus-0.3.1
CODE_PYTHON := $(TOOLS)/conda/python/3.11.13

.PHONY: code-python fuzz bench-graders bench-code

code-python: $(CODE_PYTHON)/has-numpy

$(CODE_PYTHON)/has-numpy: $(CODE_PYTHON)/installed
	$(PYTHON) -m pip --python $(@D)/bin/python3 install --quiet --root-user-action=ignore numpy==2.4.6
	touch $@

# The test cases are the seeds. An input that takes two seconds counts as a hang.
fuzz:
	$(CARGO) rustc --release --locked -p thinkcap-graders --features fuzz --example fuzz -- \
	  -Copt-level=3 -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
	  -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
	  -Cllvm-args=-sanitizer-coverage-trace-compares
	mkdir -p target/fuzz/corpus
	awk -F ' ¦ ' 'NF == 4 { file = "target/fuzz/corpus/" NR; printf "%s%c%s", $$2, 0, $$3 > file; close(file) }' \
	  graders/tests/cases.txt
	$(BIN)/examples/fuzz target/fuzz/corpus -artifact_prefix=target/fuzz/ -max_total_time=$(FUZZ_SECONDS) \
	  -max_len=8192 -len_control=10 -timeout=2 -print_final_stats=1

$(MATH_VERIFY)/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet 'math-verify[antlr4_13_2]==0.9.0'
	touch $@

bench-graders: build $(MATH_VERIFY)/ready
	$(MATH_VERIFY)/bin/python bench/graders.py $(BIN)/thinkcap $(GRADING_ROWS)

# Its other requirements are for sampling models.
$(EVALPLUS)/ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet appdirs datasets fire multipledispatch numpy psutil rich tempdir termcolor \
	  tree-sitter tree-sitter-python wget
	$(@D)/bin/pip install --quiet --no-deps evalplus==0.3.1
	touch $@

bench-code: build $(EVALPLUS)/ready
	for rows in $(CODE_ROWS); do $(EVALPLUS)/bin/python bench/code_grader.py $(BIN)/thinkcap $$rows $(ARGS); done
