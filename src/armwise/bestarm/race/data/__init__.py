"""From observations to cells that can be compared: what counts, and how noisy it is."""
