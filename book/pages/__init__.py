"""The code behind the book's generated tables, plots and lists. Each module serves one page."""
