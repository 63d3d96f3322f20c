# The miniature reasoner. Its weights are committed, so only `make mini` trains it.
MINI := tests/fixtures/mini
# A copy of its folder with model.gguf in it, which every engine can serve. The second one's has
# `-spelled` after its name.
export THINKCAP_MINI_GGUF_DIR := $(abspath target/mini-gguf)

.PHONY: mini mini-gguf
mini: python
	$(THINKCAP_PYTHON) $(MINI)/train.py

TEST_NEEDS += mini-gguf
mini-gguf: $(THINKCAP_MINI_GGUF_DIR)/model.gguf $(THINKCAP_MINI_GGUF_DIR)-spelled/model.gguf

$(THINKCAP_MINI_GGUF_DIR)/model.gguf: $(wildcard $(MINI)/model/*)
$(THINKCAP_MINI_GGUF_DIR)-spelled/model.gguf: $(wildcard $(MINI)/spelled/*)
%/model.gguf: scripts/to_gguf.py | python
	mkdir -p $(@D)
	cp $(filter $(MINI)/%,$^) $(@D)
	$(THINKCAP_PYTHON) scripts/to_gguf.py $(@D) $@
