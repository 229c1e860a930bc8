"""Search within a budget: the best pick that a few sheets of runs can find, as an estimate."""

from armwise.bestarm.screen.appraisal import Appraisal, appraise, pick
from armwise.bestarm.screen.batch import allot, propose
from armwise.bestarm.screen.in_memory import Screen
from armwise.bestarm.screen.space import Runs, Space

__all__ = ["Appraisal", "Runs", "Screen", "Space", "allot", "appraise", "pick", "propose"]
