"""From levels or candidates and a model to a randomised run sheet."""
