"""What the next round is for: finding the leaders, finishing them, or betting against the rest."""

import numpy as np

from armwise.bestarm.cases.allocation import Allocation
from armwise.bestarm.cases.bets import Bets
from armwise.bestarm.cases.drawing import draw_round
from armwise.bestarm.cases.outlook import Outlook
from armwise.bestarm.cases.scouting import scout
from armwise.core.arrays import Indices

# A search should end within this many rounds of its start or amendment; the first few may scout.
ROUNDS, SCOUTING_ROUNDS = 29, 10
# Scouting goes on until it has cost this share of what the certificate should, growing by this much a round.
SCOUTING_SHARE, SCOUTING_GROWTH = 0.1, 0.4
# It takes at least this many runs for each item.
SCOUTING_RUNS = 2
# A budget goes to a certificate only if it is this many times what that should cost.
BUDGET_MARGIN = 1.5


def plan_round(
    outlook: Outlook, rng: np.random.Generator, size: int, funds: float
) -> tuple[Indices, Indices, Bets]:
    """Open cells to run, as items and cases, and the bets on them."""
    cells, costs, allocation = outlook.cells, outlook.costs, Allocation(outlook)
    number, has_bet = outlook.age, bool(len(outlook.evidence.bets.items))
    spent, wanted = float(cells.claimed @ costs), int(outlook.wanted.sum())
    typical, rounds_left = float(costs[outlook.wanted].mean()), ROUNDS - number

    def scouting(runs: float) -> tuple[Indices, Indices, Bets]:
        return *scout(outlook, cells, rng, size * max(round(runs / size), 1), funds), Bets.none()

    by_budget = max(funds / typical / max(rounds_left - 1, 1), 2) if rounds_left > 1 else funds / costs.min()
    growing = max(SCOUTING_GROWTH * len(cells), wanted)
    if not has_bet and len(cells) < SCOUTING_RUNS * wanted and number < SCOUTING_ROUNDS:
        return scouting(min(growing, by_budget))
    if allocation.cost * (1 if has_bet else BUDGET_MARGIN) > funds:
        return scouting(by_budget)
    lacking = SCOUTING_SHARE * allocation.cost - spent
    if not has_bet and lacking > 0 and number < SCOUTING_ROUNDS:
        # Early forecasts can be a hundred times too high, so a round at most doubles the runs.
        return scouting(max(growing, min(lacking / typical / (SCOUTING_ROUNDS - number), len(cells))))
    return draw_round(allocation, allocation.chances(rounds_left, size), rng)
