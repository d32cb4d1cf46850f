"""Plans each question as tasks, and puts their outcomes together."""
