"""Results as plain text, the answer first. Importing a module here registers its wording."""

from armwise.report.text import (
    assessment,
    comparison,
    design,
    findings,
    fit,
    plan,
    search,
    simulation,
    study_status,
)
from armwise.report.text.frame import render

__all__ = [
    "assessment",
    "comparison",
    "design",
    "findings",
    "fit",
    "plan",
    "render",
    "search",
    "simulation",
    "study_status",
]
