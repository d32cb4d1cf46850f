"""One sink for each kind of file."""
