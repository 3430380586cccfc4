# Each target sets up .venv first. That needs only Python 3.11 or later; name another with PYTHON=...
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: lab test lint bench

# Jupyter refuses to run as root unless told, and root is the usual user in a container.
lab: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m jupyterlab --allow-root --ServerApp.root_dir=. \
		$(LAB_FLAGS) notebooks/01-a-first-machine.ipynb

# nbval needs a notebook's cells to run in order on one worker.
test: $(INSTALLED)
	$(BIN)/python -m pytest -n auto --dist worksteal tests $(TEST_FLAGS)
	$(BIN)/python -m pytest -n auto --dist loadscope --nbval --nbval-current-env notebooks

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(INSTALLED)
	$(BIN)/python -m tests.bench $(PROGRAMS)

# pip leaves an editable install uncompiled, and where Python may not write bytecode that would slow every start.
$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m compileall -q polynb
	@touch $@

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "polynb needs Python 3.11 or later, and $(PYTHON) is $$("$(PYTHON)" -V 2>/dev/null || echo missing)." >&2; \
		echo "Name a newer one, as in: make $(or $(MAKECMDGOALS),lab) PYTHON=python3.12" >&2; \
		exit 1; }
	"$(PYTHON)" -m venv .venv
