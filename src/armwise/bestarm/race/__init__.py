"""The search that ends in a certificate."""
