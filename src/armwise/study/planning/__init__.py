"""`assess` and `plan`."""
