"""Where results go: memory, files, a terminal or a page."""
