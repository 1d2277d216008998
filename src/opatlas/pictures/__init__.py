"""Drawing only: deterministic SVG and CSS, with no script."""
