PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint reference

demo: .venv/installed
	$(BIN)/optlearn suggest examples/screen.csv --maximize yield --batch 4 --out demo/next.xlsx

test: .venv/installed-dev
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/installed-dev
	$(BIN)/python docs/make_reference.py

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
