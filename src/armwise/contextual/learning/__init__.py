"""What a study has learned: a rule, its posterior, and honest figures for what it is worth."""

from armwise.contextual.inference.effects import Estimate
from armwise.contextual.learning.allocation import allocate
from armwise.contextual.learning.findings import Learned, learn
from armwise.contextual.learning.posterior import Posterior, posterior
from armwise.contextual.learning.ridge import greedy_arms, ridge_estimate
from armwise.contextual.learning.rule import Rule
from armwise.contextual.learning.tree import Tree

__all__ = [
    "Estimate",
    "Learned",
    "Posterior",
    "Rule",
    "Tree",
    "allocate",
    "greedy_arms",
    "learn",
    "posterior",
    "ridge_estimate",
]
