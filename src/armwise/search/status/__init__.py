"""Where a search stands, in the user's names and units."""
