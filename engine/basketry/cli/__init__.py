"""The `basketry` command. The engine is imported inside commands, so `--help` answers at once."""
