PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: help demo test lint bench lock prerequisites

help:  ## List the targets
	@sed -n 's/^\([a-z]*\):.*## /\1: /p' Makefile

demo: .venv/runtime-installed  ## Train on synthetic health claims and serve them on PORT
	$(BIN)/claimtriage demo --port $(PORT)

test: .venv/dev-installed  ## Run the tests; on PostgreSQL too if CLAIMTRIAGE_TEST_POSTGRES_URL is set
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/dev-installed  ## Check style, format and types
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

bench: .venv/dev-installed  ## Time every interface; BENCH="files --scale 2" picks parts and sizes, BENCH=--help lists them
	$(BIN)/python -m benchmarks.speed $(BENCH)

lock:  ## Pin pyproject.toml's dependencies in constraints.txt (needs uv); UPGRADE=1 moves existing pins too
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --no-header --no-annotate --quiet \
		$(if $(UPGRADE),--upgrade) --output-file constraints.txt

.venv/runtime-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	@touch $@ .venv/runtime-installed

$(BIN)/pip: | prerequisites
	$(PYTHON) -m venv .venv

# What pip cannot install. Said before the download, rather than at the first training.
prerequisites:
	@test -e $(BIN)/pip || $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "error: Python 3.11 or later is needed: add PYTHON=/path/to/python3 to the command" >&2; exit 1; }
	@test "$$(uname)" != Linux || $(PYTHON) -c 'import ctypes; ctypes.CDLL("libgomp.so.1")' 2>/dev/null \
		|| { echo "error: LightGBM needs OpenMP: 'sudo apt-get install libgomp1' (Fedora: libgomp)" >&2; exit 1; }
