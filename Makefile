# For another Python, name it and a folder of its own: `make test PYTHON=python3.13 VENV=.venv-3.13`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
FRAMEWORKS_BIN := $(VENV)-frameworks/bin
FRAMEWORKS_READY := $(VENV)-frameworks/.installed
MODELS_BIN := $(VENV)-models/bin
MODELS_READY := $(VENV)-models/.installed
# One pytest process for each core, up to 4. JOBS=0 runs the tests in pytest's own process.
JOBS ?= logical
PARALLEL := --numprocesses=$(JOBS) --maxprocesses=4

# The notebooks must run on this environment's kernel, whatever else is installed.
export PATH := $(abspath $(BIN)):$(PATH)
# A slow machine must not change what a chapter prints.
export OPATLAS_PROGRESS := 0
# Hundreds of short processes start here, and each would compile the package and the tests again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book test test-browser test-firefox test-links test-slow test-thorough test-install test-frameworks test-models record lists readme-picture bench bench-models lab lint outputs requirements clean

# --all, since an incremental build misses changes in src/.
book: $(READY)
	OPATLAS_NO_WIDGETS=1 $(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet
	@echo "Open file://$(CURDIR)/_build/html/index.html"

# The cores are taken by the test processes, so BLAS threads would only wait for them.
test: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --nbval -m "not slow" $(PARALLEL)

test-browser: book $(VENV)/node_modules/axe-core
	$(BIN)/pytest tests/browser $(PARALLEL)

# These two need more than .ci/run has: firefox and geckodriver on the PATH, and the internet.
test-firefox: book
	$(BIN)/pytest tests/outside/test_firefox.py

test-links: book
	$(BIN)/pytest tests/outside/test_links.py

$(VENV)/node_modules/axe-core: | $(READY)
	npm install --silent --no-save --prefix $(VENV) axe-core@4.14.1

# The sweeps that `make test` leaves out.
test-slow: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests -m slow --dist loadfile $(PARALLEL)

# The kernel check on thousands of faulty kernels, and the exercises on thousands of wrong answers.
test-thorough: $(READY)
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest tests/thorough $(PARALLEL)

test-install: $(READY)
	$(BIN)/pytest tests/install

test-frameworks: $(FRAMEWORKS_READY)
	$(FRAMEWORKS_BIN)/pytest tests/frameworks

# Ports of pretrained models, which it downloads, and the recipes that need more packages.
test-models: $(MODELS_READY)
	$(MODELS_BIN)/pytest tests/models

# Run the frameworks again, and store what they did for the book. Then run `make outputs`.
record: $(FRAMEWORKS_READY)
	PYTHONPATH=tests:book GLOG_minloglevel=2 $(FRAMEWORKS_BIN)/python tests/frameworks/record.py $(OPERATORS)
	$(MAKE) lists

# Write the names page, the API lists and the type stub from the operators' declarations.
# Render what `in_other_frameworks` shows from the record, the spellings and the everyday calls.
lists: $(READY)
	PYTHONPATH=book $(BIN)/python -m pages.lists
	PYTHONPATH=book $(BIN)/python -m pages.comparison

readme-picture: $(READY)
	$(BIN)/python book/pages/readme_picture.py

# All the benchmarks, or `make bench BENCHMARKS=benchmarks/check_grad_speed.py`.
BENCHMARKS ?= $(filter-out benchmarks/_% %_model.py,$(sort $(wildcard benchmarks/*.py)))
bench: $(FRAMEWORKS_READY) book
	set -e; for script in $(BENCHMARKS); do PYTHONPATH=tests:book $(FRAMEWORKS_BIN)/python $$script; done

bench-models: $(MODELS_READY)
	$(MODELS_BIN)/python benchmarks/check_same_model.py

# It serves the whole project, since the chapters link to pages in book/.
lab: $(READY)
	$(BIN)/jupyter lab --ServerApp.root_dir=. --FileContentsManager.preferred_dir=notebooks $(LAB_OPTIONS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Re-run the notebooks and store their outputs: all, or `make outputs NOTEBOOKS=notebooks/tile.ipynb`.
NOTEBOOKS ?= notebooks/*.ipynb
outputs: $(READY)
	OPATLAS_NO_WIDGETS=1 $(BIN)/jupyter nbconvert --to notebook --execute --inplace --log-level WARN \
		--ExecutePreprocessor.record_timing=False --ExecutePreprocessor.store_widget_state=False \
		--Exporter.preprocessors=nbconvert.preprocessors.CoalesceStreamsPreprocessor $(NOTEBOOKS)

requirements: $(READY)
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" -o requirements.txt

clean:
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "opatlas needs Python 3.11 or later; name one with PYTHON=...")'
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -e .
	@# Build the font cache now, or matplotlib may announce it in the middle of a chapter.
	@$(BIN)/python -c 'import matplotlib.font_manager'
	touch $@

$(FRAMEWORKS_READY): requirements-frameworks.txt pyproject.toml
	test -d $(VENV)-frameworks || $(PYTHON) -m venv $(VENV)-frameworks
	$(FRAMEWORKS_BIN)/pip install --quiet -r requirements-frameworks.txt -e .
	touch $@

$(MODELS_READY): requirements-models.txt requirements-frameworks.txt pyproject.toml
	test -d $(VENV)-models || $(PYTHON) -m venv $(VENV)-models
	$(MODELS_BIN)/pip install --quiet -r requirements-models.txt -e .
	touch $@
