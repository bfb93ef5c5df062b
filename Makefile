# Each Python gets its own environment: make test PYTHON=python3.15
PYTHON ?= python3
VENV ?= .venv-$(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
BIN = $(VENV)/bin
PYTEST = OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal
# NOTEBOOK_QUICK=1 runs the notebooks at a reduced size. NOTEBOOK_DIR keeps the results apart.
NOTEBOOK_DIR ?= notebooks

.PHONY: demo test test-slow examples lint docs notebooks bench

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[demo,test,dev]'
	touch $@

demo: $(VENV)/installed
	$(BIN)/python examples/demo.py

test: $(VENV)/installed
	$(PYTEST)

test-slow: $(VENV)/installed
	$(PYTEST) -m slow

examples: $(VENV)/installed
	$(PYTEST) -m example

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: $(VENV)/installed
	$(BIN)/mkdocs build --strict --quiet

notebooks: $(VENV)/installed
	ls notebooks/*.ipynb | OMP_NUM_THREADS=1 xargs -P 2 -n 1 $(BIN)/jupyter nbconvert \
		--to notebook --execute --ExecutePreprocessor.record_timing=False --output-dir $(NOTEBOOK_DIR)

bench: $(VENV)/installed
	PATH="$(abspath $(BIN)):$$PATH" sh benchmarks/setup.sh
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.densities
	$(BIN)/python -m benchmarks.junction_trees
