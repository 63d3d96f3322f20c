# Every target installs what it needs under TOOLS. Only Rust, Python, make and a C++ compiler are assumed.
.DEFAULT_GOAL := build
.DELETE_ON_ERROR:
SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/thinkcap
PYTHON ?= python3
CARGO ?= cargo
BIN := target/release

# Each topic in make/ adds what its tests need to TEST_NEEDS, and its own checks to LINTS.
TEST_NEEDS :=
LINTS :=
include $(sort $(wildcard make/*.mk))

.PHONY: build demo test lint

build: libtorch
	$(CARGO) build --release --locked --workspace
	ln -sf thinkcap $(BIN)/kubectl-thinkcap

demo: build
	$(BIN)/thinkcap run examples/demo.yaml --store target/demo

lint: libtorch $(LINTS)
	$(CARGO) fmt --all --check
	$(CARGO) clippy --release --locked --workspace --all-targets -- -D warnings

test: lint build $(TEST_NEEDS)
	$(CARGO) test --release --locked --workspace --no-fail-fast
