"""Search within a budget: the best pick that a few sheets of runs can find, as an estimate."""

from armwise.bestarm.screen.appraisal import Appraisal
from armwise.bestarm.screen.arrays import Runs, Space, allot, appraise, pick, propose
from armwise.bestarm.screen.in_memory import Screen

__all__ = ["Appraisal", "Runs", "Screen", "Space", "allot", "appraise", "pick", "propose"]
