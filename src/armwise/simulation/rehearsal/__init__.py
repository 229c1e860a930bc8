"""A user's own experiment, played many times against a known truth."""
