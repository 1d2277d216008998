"""Sphinx extensions of this book, which _config.yml names."""
