"""From a filled sheet to estimates, tests, predictions and the best setting."""
