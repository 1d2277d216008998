PYTHON ?= python3
BIN := .venv/bin
# The notebooks must run on this environment's kernel, whatever else is installed.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test lab lint outputs requirements clean

# --all, since an incremental build misses changes in src/.
book: .venv/.installed
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet
	@echo "Open file://$(CURDIR)/_build/html/index.html"

test: .venv/.installed
	$(BIN)/pytest --nbval

lab: .venv/.installed
	$(BIN)/jupyter lab notebooks

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Re-run the notebooks and store their outputs: all, or `make outputs NOTEBOOKS=notebooks/tile.ipynb`.
NOTEBOOKS ?= notebooks/*.ipynb
outputs: .venv/.installed
	$(BIN)/jupyter nbconvert --to notebook --execute --inplace --log-level WARN \
		--ExecutePreprocessor.record_timing=False --ExecutePreprocessor.store_widget_state=False \
		--CoalesceStreamsPreprocessor.enabled=True $(NOTEBOOKS)

requirements: .venv/.installed
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" -o requirements.txt

clean:
	rm -rf _build

.venv/.installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "opatlas needs Python 3.11 or later; name one with PYTHON=...")'
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@
