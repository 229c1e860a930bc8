"""Which of these items is best, and what should be measured next to find out?"""

from armwise.search.experiment import Search

__all__ = ["Search"]
