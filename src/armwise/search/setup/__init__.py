"""What a search is asked to do: its settings and items, at the start and as amended."""
