# The embedded engine: its CUDA libraries, its benchmark, and its check on a GPU.
SPEED := $(BIN)/examples/speed
WIDE_REFERENCES := $(abspath target/wide-references)

# Recorded traces as Qwen's token ids, and a folder with Qwen3's tokenizer.
TRACES ?= ../shared/data/traces/qwen3-8b__aime2024.jsonl.gz
QWEN3 ?= ../shared/data/models/Qwen3-8B
REPLAY = $(THINKCAP_PYTHON) bench/replay.py $(BIN)/thinkcap $(BIN)/examples/replay $(TRACES) $(QWEN3)

.PHONY: libtorch-cuda speed replay bench-engine bench-replay bench-replay-gpu check-gpu references

# The Python environment already holds the NVIDIA libraries that libtorch's CUDA half needs.
libtorch-cuda: $(TORCH_HOME_DIR)/cuda-ready
$(TORCH_HOME_DIR)/cuda-ready: $(TORCH_HOME_DIR)/torch/lib/libtorch.so | python
	cp -rlf $(PYTHON_ENV)/lib/python*/site-packages/nvidia $(@D)
	touch $@

# They are 2 GB, so they come by themselves only where there is a GPU to use them.
ifeq ($(LIBTORCH),$(TORCH_HOME_DIR)/torch)
libtorch: $(if $(shell command -v nvidia-smi),libtorch-cuda)
endif

speed: libtorch
	$(CARGO) build --release --locked --workspace --example speed

replay: build python
	$(CARGO) build --release --locked --workspace --example replay

bench-replay: replay
	$(REPLAY) --drafts 4
	$(REPLAY) --shape Qwen3-0.6B --items 1 --seeds 1 --top 4096 --rounds 3
	$(REPLAY) --shape Qwen3-0.6B --items 1 --seeds 2 --top 4096 --rounds 3

bench-replay-gpu: replay
	$(REPLAY) --shape Qwen3-8B --device cuda

bench-engine: speed python vllm
	$(if $(GSM8K),,$(error give GSM8K's test set as GSM8K=FILE))
	$(THINKCAP_PYTHON) bench/engine.py $(SPEED) $(GSM8K) $(ENGINE_BENCH_OPTIONS)

check-gpu: speed python
	$(THINKCAP_PYTHON) worker/torch/tests/references.py --wide $(WIDE_REFERENCES)
	THINKCAP_WIDE_REFERENCES=$(WIDE_REFERENCES) $(CARGO) test --release --locked --workspace --test torch_engine -- --nocapture
	$(THINKCAP_PYTHON) bench/engine_gpu.py $(SPEED)

references: python
	rm -rf worker/torch/tests/references
	$(THINKCAP_PYTHON) worker/torch/tests/references.py worker/torch/tests/references
