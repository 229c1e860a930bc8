"""What the jobs return: frozen dataclasses."""
