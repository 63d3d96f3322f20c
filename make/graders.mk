# Fuzzing the graders, and timing them beside math-verify.
FUZZ_SECONDS ?= 120
GRADING_ROWS ?= ../shared/data/grading/agreed.jsonl
MATH_VERIFY := $(TOOLS)/math-verify-0.9.0

.PHONY: fuzz bench-graders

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
