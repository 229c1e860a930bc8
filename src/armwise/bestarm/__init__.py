"""Finding the best item, on arrays: a race that ends in a certificate, and a screen within a budget."""

from armwise.bestarm.baselines import LinGapE, Oracle, Static
from armwise.bestarm.bounds import Hardness, hardness
from armwise.bestarm.ending import Verdict, verdict
from armwise.bestarm.engine import propose, settle
from armwise.bestarm.evidence import Evidence, amend, begin, observe
from armwise.bestarm.linear import OutsideSpan
from armwise.bestarm.problem import Problem, pose
from armwise.bestarm.race import Race
from armwise.bestarm.rounds import Round
from armwise.bestarm.screen import Screen
from armwise.bestarm.sheets import Sheet, deal, least_skew
from armwise.bestarm.status import Standings, forecast, standings

__all__ = [
    "Evidence",
    "Hardness",
    "LinGapE",
    "Oracle",
    "OutsideSpan",
    "Problem",
    "Race",
    "Round",
    "Screen",
    "Sheet",
    "Standings",
    "Static",
    "Verdict",
    "amend",
    "begin",
    "deal",
    "forecast",
    "hardness",
    "least_skew",
    "observe",
    "pose",
    "propose",
    "settle",
    "standings",
    "verdict",
]
