"""Every guess about the data. Where one is in doubt, the user is told what to add."""
