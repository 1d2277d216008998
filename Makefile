PYTHON ?= python3
BIN := .venv/bin
FRAMEWORKS_BIN := .venv-frameworks/bin
# The notebooks must run on this environment's kernel, whatever else is installed.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test test-browser test-frameworks record bench lab lint outputs requirements clean

# --all, since an incremental build misses changes in src/.
book: .venv/.installed
	OPATLAS_NO_WIDGETS=1 $(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet
	@echo "Open file://$(CURDIR)/_build/html/index.html"

test: .venv/.installed
	$(BIN)/pytest --nbval

test-browser: book .venv/node_modules/axe-core
	$(BIN)/pytest tests/browser

.venv/node_modules/axe-core: | .venv/.installed
	npm install --silent --no-save --prefix .venv axe-core@4.14.1

test-frameworks: .venv-frameworks/.installed
	$(FRAMEWORKS_BIN)/pytest tests/frameworks

# Run the frameworks again, and store what they did for the book. Then run `make outputs`.
record: .venv-frameworks/.installed
	PYTHONPATH=tests GLOG_minloglevel=2 $(FRAMEWORKS_BIN)/python tests/frameworks/record.py

# All the benchmarks, or `make bench BENCHMARKS=benchmarks/check_grad_speed.py`.
BENCHMARKS ?= benchmarks/*.py
bench: .venv-frameworks/.installed
	set -e; for script in $(BENCHMARKS); do PYTHONPATH=tests $(FRAMEWORKS_BIN)/python $$script; done

lab: .venv/.installed
	$(BIN)/jupyter lab notebooks

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Re-run the notebooks and store their outputs: all, or `make outputs NOTEBOOKS=notebooks/tile.ipynb`.
NOTEBOOKS ?= notebooks/*.ipynb
outputs: .venv/.installed
	OPATLAS_NO_WIDGETS=1 $(BIN)/jupyter nbconvert --to notebook --execute --inplace --log-level WARN \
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
	@# Build the font cache now, or matplotlib may announce it in the middle of a chapter.
	@$(BIN)/python -c 'import matplotlib.font_manager'
	touch $@

.venv-frameworks/.installed: requirements-frameworks.txt pyproject.toml
	test -d .venv-frameworks || $(PYTHON) -m venv .venv-frameworks
	$(FRAMEWORKS_BIN)/pip install --quiet -r requirements-frameworks.txt -e .
	touch $@
