"""Tasks and jobs on Ray."""
