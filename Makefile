PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

# Without cached bytecode, every start compiles numba, polars and torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint stack bench models

demo: .venv/installed
	$(BIN)/meterwatch demo

test: lint
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

stack: .venv/installed
	$(BIN)/python -m tests.services

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

models: .venv/installed-dev
	$(BIN)/python -m detectors.training $(DATA)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --editable .
	$(BIN)/python -m compileall -q meterwatch producers detectors streams dashboards
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable ".[dev]"
	@touch $@ .venv/installed
