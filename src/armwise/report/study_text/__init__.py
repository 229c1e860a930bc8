"""A study's results as plain text, the answer first. Importing these modules registers their wording."""

from armwise.report.study_text import assessment, findings, plan, progress
from armwise.report.study_text.phrases import aim, figure, people
from armwise.report.study_text.plan import guess

__all__ = ["aim", "assessment", "figure", "findings", "guess", "people", "plan", "progress"]
