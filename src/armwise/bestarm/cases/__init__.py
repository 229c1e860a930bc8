"""The certified search for items that can all be run on the same cases."""
