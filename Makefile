# Each target sets up .venv first. That needs only Python 3.11 or later; name another with PYTHON=...
PYTHON ?= python3
WORKERS ?= auto
NOTEBOOK_WORKERS ?= $(WORKERS)
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --disable-pip-version-check
INSTALLED := .venv/.installed
EXTENSION := labextensions/jupyterlab-polynb

.PHONY: lab tutorials test test-code test-notebooks lint widgets lint-widgets bench

# Jupyter refuses to run as root unless told, and root is the usual user in a container.
lab: .venv/share/jupyter/$(EXTENSION)/package.json
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m jupyterlab --allow-root --ServerApp.root_dir=. \
		$(LAB_FLAGS) notebooks/00-start.ipynb

test: test-code test-notebooks

# Each worker gets a run of neighbouring tests, so most shared fixtures are built once.
test-code: $(INSTALLED)
	$(BIN)/python -m pytest -n $(WORKERS) --dist worksteal tests $(TEST_FLAGS)

# nbval needs a notebook's cells to run in order on one worker.
test-notebooks: $(INSTALLED)
	$(BIN)/python -m pytest -n $(NOTEBOOK_WORKERS) --dist loadscope --nbval --nbval-current-env \
		-p tests.support.passing_progress notebooks

# Saves the tutorials again, after a change to them or to what a cell shows.
tutorials: $(INSTALLED)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m tests.support.tutorials

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(INSTALLED)
	$(BIN)/python -m tests.bench $(PROGRAMS)

# Only these two need Node. The lock keeps two builds in one checkout apart, where the system has flock.
widgets: widgets/node_modules/.package-lock.json
	cd widgets && $(if $(shell command -v flock),flock build.mjs) npm run --silent build

lint-widgets: widgets/node_modules/.package-lock.json
	cd widgets && npm run --silent check

widgets/node_modules/.package-lock.json: widgets/package-lock.json
	cd widgets && npm ci

# An editable install copies the extension once. Its package.json names the bundle's hash, so it changes with any part.
# A link would not do: pip would delete the committed files through it at the next install.
.venv/share/jupyter/$(EXTENSION)/package.json: widgets/$(EXTENSION)/package.json $(INSTALLED)
	rm -rf $(@D)
	cp -R widgets/$(EXTENSION) $(@D)

# pip leaves an editable install uncompiled, and where Python may not write bytecode that would slow every start.
$(INSTALLED): pyproject.toml | $(BIN)/pip
	$(INSTALL) --editable '.[dev]'
	$(BIN)/python -m compileall -q -j 0 polynb
	@touch $@

# pip comes last in a new environment, so one that was left half made is made again.
$(BIN)/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "polynb needs Python 3.11 or later, and $(PYTHON) is $$("$(PYTHON)" -V 2>/dev/null || echo missing)." >&2; \
		echo "Name a newer one, as in: make $(or $(MAKECMDGOALS),lab) PYTHON=python3.12" >&2; \
		exit 1; }
	"$(PYTHON)" -m venv .venv
