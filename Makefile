PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint wheel-check

demo: $(VENV)/installed
	$(BIN)/propagule demo

test: $(VENV)/installed-test
	$(BIN)/pytest -q -n 2

lint: $(VENV)/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Build a wheel, install it with no extras outside the checkout, and run the demo from there.
wheel-check:
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(PYTHON) -m venv "$$away/venv"; \
	"$$away/venv/bin/pip" wheel -q --no-deps -w "$$away" .; \
	"$$away/venv/bin/pip" install -q "$$away"/propagule-*.whl; \
	cd "$$away"; venv/bin/propagule demo; test -f venv/lib/*/site-packages/propagule/py.typed

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[test]'
	touch $@
