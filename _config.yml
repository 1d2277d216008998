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

# Nothing that would fetch from another site: no launch buttons, analytics or comments.
launch_buttons:
  colab_url: ""
  binderhub_url: ""

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx-mathjax-offline]
  local_extensions: {extensions.package: book, extensions.live: book}
  config:
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_theme_options:
      # With the default, the phone menu does not open and there are two search boxes.
      navbar_persistent: []
      use_download_button: true
      use_fullscreen_button: false
      home_page_in_toc: true
      pygments_light_style: a11y-high-contrast-light
      pygments_dark_style: a11y-high-contrast-dark
    # The site has no kernel, so an explorer shows its prepared settings and not its widget.
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    nb_ipywidgets_js: {}
    nb_merge_streams: true
    nb_execution_show_tb: true
    myst_heading_anchors: 3
    autodoc_member_order: bysource
    autodoc_typehints: none
    napoleon_use_ivar: true
