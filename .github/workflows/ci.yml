name: Test and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

# One run at a time for each branch, so that an older book cannot replace a newer one.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - run: make --keep-going test test-slow test-thorough test-install

  frameworks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      # PyPI's PyTorch brings gigabytes of CUDA libraries, so the CPU build goes in first.
      - run: |
          python -m venv .venv-frameworks
          .venv-frameworks/bin/pip install --no-deps --index-url https://download.pytorch.org/whl/cpu \
            "$(grep '^torch==' requirements-frameworks.txt)"
      # Elsewhere an operator is recorded again only if its versions, spellings or cases changed.
      - run: make test-frameworks
        env:
          OPATLAS_RECORD_AGAIN: "1"
      - name: The oldest PyTorch that the extra allows
        run: |
          .venv-frameworks/bin/pip install --index-url https://download.pytorch.org/whl/cpu "torch==2.6.0"
          .venv-frameworks/bin/pytest tests/frameworks/test_modules.py tests/frameworks/test_examples_at_hand.py

  book:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      # test-browser builds the book first. The runner has a browser and npm already.
      - run: make --keep-going lint test-browser
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  # Publishing does not wait for this, since another site may be down. The runner has Firefox.
  outside:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
      - run: PATH="$PATH:$GECKOWEBDRIVER" make --keep-going test-firefox test-links

  deploy:
    if: github.ref == 'refs/heads/main'
    needs: [test, frameworks, book]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    # The only job that may write, and it runs none of the repository's code.
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
