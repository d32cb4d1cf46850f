"""For each item, the few that go with it most, or least."""
