"""What can be run: listed rows, levels or ranges, with requirements. Searches and designs share it."""

from armwise.space.constraints import Constraint, Rules
from armwise.space.factors import Factor
from armwise.space.grammar import is_range, parse_range, parse_requirements, parse_rules
from armwise.space.space import Space

__all__ = [
    "Constraint",
    "Factor",
    "Rules",
    "Space",
    "is_range",
    "parse_range",
    "parse_requirements",
    "parse_rules",
]
