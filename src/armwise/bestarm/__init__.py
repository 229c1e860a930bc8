"""Finding the best item, on arrays: a race that ends in a certificate, and a screen within a budget."""

from armwise.bestarm.baselines import LinGapE, Oracle, Static
from armwise.bestarm.dealing import deal
from armwise.bestarm.engine import Verdict
from armwise.bestarm.race.data.noise import least_skew
from armwise.bestarm.race.evidence import Evidence, amend, begin, observe, settle
from armwise.bestarm.race.in_memory import Race
from armwise.bestarm.race.lower_bound import Hardness, hardness
from armwise.bestarm.race.models.linear import OutsideSpan
from armwise.bestarm.race.planning.steps import propose
from armwise.bestarm.race.problem import Problem, pose
from armwise.bestarm.race.proof.ending import verdict
from armwise.bestarm.race.rounds import Round
from armwise.bestarm.race.sheets import Sheet
from armwise.bestarm.race.standings import Standings, forecast, standings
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
