"""`per`: any question, answered for each segment as if it were alone."""
