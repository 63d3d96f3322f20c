# DATA is a folder with records/, small-models/ and lengths/. docs/method.md says where they come from.
DATA ?= ../shared/data
BACKTEST = $(CARGO) run --release --locked --quiet -p thinkcap-campaign --example backtest --

.PHONY: backtest constants

backtest:
	@$(BACKTEST) table $(DATA)

# The example embeds the file that it writes, so the old one stays until the fit has succeeded.
constants:
	fitted=$$($(BACKTEST) constants $(DATA)); echo "$$fitted" > campaign/src/survival/constants.json
