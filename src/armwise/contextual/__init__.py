"""The statistics of a study, on arrays: what data is worth, whom to give which arm, and what was learned."""

from armwise.contextual.features import Dense, Features, Product

__all__ = [
    "Dense",
    "Features",
    "Product",
]
