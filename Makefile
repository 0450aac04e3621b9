PYTHON ?= python$(file <.python-version)
VENV := .venv
BIN := $(VENV)/bin

.PHONY: run demo test lint

run: $(VENV)/installed  ## Watch ./inbox and serve the dashboard
	@mkdir -p inbox
	@exec $(BIN)/scanroom run inbox $(ARGS)

demo: $(VENV)/installed  ## A throw-away instance with generated slides
	@exec $(BIN)/scanroom demo $(ARGS)

test: $(VENV)/installed-dev
	$(BIN)/pytest -n 2 -rfEs --dist loadfile $(ARGS)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Without Debian's python3-venv this step fails, and leaves a python but no pip.
$(BIN)/pip:
	@command -v $(PYTHON) >/dev/null || { echo "$(PYTHON) was not found. Install it, or give its path with PYTHON=." >&2; exit 1; }
	@$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml package-lock.json | $(BIN)/pip
	@echo "Installing Scanroom into $(VENV). This takes a minute or two, once."
	@$(BIN)/pip install --quiet --editable .
	@echo "For the other commands, run \`. $(BIN)/activate\` and then \`scanroom --help\`."
	@touch $@

$(VENV)/installed-dev: pyproject.toml package-lock.json | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev,train]"
	@touch $@ $(VENV)/installed
