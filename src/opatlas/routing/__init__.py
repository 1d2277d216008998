"""Which element went where."""
