PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-official test-install lint

demo: .venv/.plain
	$(BIN)/demoweigh demo

test: .venv/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Slow: builds an environment for each of lerobot and robomimic, and runs their own loaders and trainers.
test-official: .venv/.test
	$(BIN)/pytest -m official

# Slow: installs the last commit in new environments, as a user would. OPTIONS go to the script.
test-install: .venv/.plain
	$(BIN)/python -m benchmarks.installing $(OPTIONS)

lint: .venv/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.plain: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[test]"
	touch $@
