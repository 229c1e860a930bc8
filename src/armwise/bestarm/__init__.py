"""Finding the best item, on arrays: a race that ends in a certificate, and a screen within a budget."""

from armwise.bestarm.baselines import LinGapE, Oracle, Static
from armwise.bestarm.race.ending import Verdict, verdict
from armwise.bestarm.race.evidence import Evidence, amend, begin, observe
from armwise.bestarm.race.in_memory import Race
from armwise.bestarm.race.linear import OutsideSpan
from armwise.bestarm.race.lower_bound import Hardness, hardness
from armwise.bestarm.race.problem import Problem, pose
from armwise.bestarm.race.rounds import Round
from armwise.bestarm.race.sheets import Sheet, deal, least_skew
from armwise.bestarm.race.standings import Standings, forecast, standings
from armwise.bestarm.race.steps import propose, settle
from armwise.bestarm.screen import Screen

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
