"""What a study's outcomes show, in the user's terms."""
