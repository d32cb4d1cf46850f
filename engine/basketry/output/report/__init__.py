"""The self-contained page, and what a notebook shows."""
