"""Association rules: the question, the measures and significance."""
