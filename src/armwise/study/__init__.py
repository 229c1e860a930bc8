"""A study, on tables: value a pilot, plan, assign people, and learn who should get which arm."""

from armwise.study.evidence import Arrays
from armwise.study.experiment import Study

__all__ = ["Arrays", "Study"]
