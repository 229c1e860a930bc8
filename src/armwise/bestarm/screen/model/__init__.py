"""The Gaussian process model of one outcome."""
