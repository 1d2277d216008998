"""Drawing only. A picture is a deterministic SVG, which the script in player/ brings to life."""
