PYTHON ?= python3
BIN := .venv/bin
LOWEST := .venv-lowest
# In the order that tests/conftest.py gives, with the longest files first.
PYTEST := pytest -q -n 2 --dist loadfile --no-loadscope-reorder

.PHONY: demo test test-lowest test-install lint docs bench-setup

demo: .venv/.installed
	$(BIN)/distopt tune examples/data/concrete.csv --jobs 2 --out runs/concrete --overwrite
	$(BIN)/distopt predict runs/concrete examples/data/concrete.csv --interval 0.9 --out runs/concrete.csv
	head -n 4 runs/concrete.csv

# Where Python may not write bytecode, every process of every test would compile the package.
test: .venv/.installed-dev
	$(BIN)/python -m compileall -q distopt
	$(BIN)/$(PYTEST)

# On the oldest version that pyproject.toml allows of each dependency. TESTS= picks some.
test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/$(PYTEST) $(TESTS)

# A wheel and this clone's git URL, each installed outside the checkout, run the main job.
test-install:
	PYTHON=$(PYTHON) tests/installed.sh

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.installed-dev
	$(BIN)/mkdocs build

bench-setup: .venv/.installed-bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

# The oldest requests and matplotlib warn about a later chardet and pyparsing.
$(LOWEST)/.installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -m pip install -q uv
	$(LOWEST)/bin/uv pip install -q --python $(LOWEST) --resolution lowest-direct \
		-e '.[dev]' 'chardet>=5.2,<6' 'pyparsing>=3.2,<3.3'
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$*]'
	touch $@
