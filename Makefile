# `make demo`, `make test` and `make test-services` each set up all that they need.

PYTHON ?= $(shell for p in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
VENV ?= .venv
DEMO_HOME ?= .demo
# More than a small machine has cores, since many tests wait for a server.
WORKERS ?= 3
BIN = $(VENV)/bin
# uv installs several times faster than pip, and compiles the libraries once so that no command has to.
INSTALL = $(BIN)/python -m uv pip install --quiet --compile-bytecode --python $(BIN)/python

.PHONY: demo install tools services test test-services lint format

demo: $(VENV)/.product
	@exec $(BIN)/rl demo --home $(DEMO_HOME) $(if $(PORT),--port $(PORT))

install: $(VENV)/.product
	@echo "rl is at $(abspath $(BIN))/rl"

tools: $(VENV)/.tools
	@bash .ci/system-tools $(VENV)

test: tools
	$(BIN)/pytest -q -n $(WORKERS) --dist loadgroup --no-loadscope-reorder $(ARGS)

# Spark, Trino and S3. They need Java and about 3 GB of downloads, so `make test` does without them.
services: tools
	@$(INSTALL) -e '.[spark,trino]'
	@bash .ci/services $(VENV)

test-services: services
	$(BIN)/pytest -q -m services -n 2 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.tools
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

$(VENV)/.made:
	@test -n "$(PYTHON)" || { echo "Redline needs Python 3.11 or newer. Install it, or run: make PYTHON=/path/to/python"; exit 2; }
	@echo "Making an environment in $(VENV)"
	@$(PYTHON) -m venv $(VENV)
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	@touch $@

$(VENV)/.product: $(VENV)/.made pyproject.toml
	@echo "Installing Redline"
	@$(INSTALL) -e . || $(BIN)/python -m pip install --quiet -e .
	@touch $@

$(VENV)/.tools: $(VENV)/.product requirements.txt
	@echo "Installing the test tools"
	@$(INSTALL) -r requirements.txt || $(BIN)/python -m pip install --quiet -r requirements.txt
	@$(BIN)/python -m compileall -q changesets console gates
	@touch $@
