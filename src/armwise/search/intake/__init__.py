"""Taking in tables of results."""
