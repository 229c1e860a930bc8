"""From cells to a verdict: bounds that hold at every look, and the claims that rest on them."""
