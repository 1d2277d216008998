title: opatlas
author: the opatlas maintainers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [".*", _build, build, dist, "**.ipynb_checkpoints", benchmarks, src, tests, README.md]

execute:
  execute_notebooks: force
  stderr_output: error
  timeout: 180

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, substitution]

# The site links to this address. If it is empty, GitHub Actions supplies its own.
repository:
  url: ""

sphinx:
  local_extensions: {extensions.theme: book}  # this puts book/ on the path
  config:
    # In place of Jupyter Book's list, which has its theme, and Thebe with its script from another site.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx_external_toc
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - extensions.package
      - extensions.live
      - extensions.player
      - extensions.theme
      - extensions.reference
      - extensions.search
    html_theme: opatlas
    html_static_path: [book/_static]
    html_css_files: [porting.css]
    html_js_files: [frame.js, fit.js, download.js, names.js, porting.js]
    myst_update_mathjax: false  # fit.js sets MathJax up
    copybutton_selector: ":not(.output) > div.highlight > pre"
    copybutton_exclude: ".gp, .go"
    # The site has no kernel, so an explorer shows its prepared settings and not its widget.
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    nb_ipywidgets_js: {}
    nb_merge_streams: true
    nb_execution_show_tb: true
    myst_heading_anchors: 3
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_use_ivar: true
