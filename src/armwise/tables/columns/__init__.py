"""What a column is: its cells, its role, and its terms in a model."""
