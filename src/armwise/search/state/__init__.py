"""What a search's journal adds up to."""
