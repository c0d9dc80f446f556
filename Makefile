PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# uv is much quicker than pip. It lives in the project's own environment.
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test lint test-slow test-stack test-backends test-versions

demo: $(VENV)/.runtime
	$(BIN)/groundlens-otel demo --out out

test: $(VENV)/.development
	$(PYTEST) -m 'not slow'

test-slow: $(VENV)/.pytorch
	UV=$(BIN)/uv scripts/install-devserver
	$(PYTEST) -m slow

lint: $(VENV)/.development
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test-stack: $(VENV)/.development
	scripts/install-stack
	$(BIN)/pytest tests/stack

test-backends: $(VENV)/.development
	UV=$(BIN)/uv scripts/install-backends
	$(BIN)/pytest tests/backends/servers

test-versions: $(BIN)/uv
	UV=$(BIN)/uv scripts/test-versions

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.runtime: pyproject.toml $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

$(VENV)/.development: pyproject.toml $(BIN)/uv
	$(INSTALL) --editable . --group dev
	touch $@

$(VENV)/.pytorch: $(VENV)/.development
	$(INSTALL) --editable '.[sentence-transformers]'
	touch $@
