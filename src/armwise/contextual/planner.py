"""The planner of Jörke et al., Algorithm 1, a phase at a time.

Between two doublings of the determinant the policy is fixed, so a phase needs one product to choose every
arm.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.features import Features, Floats
from armwise.contextual.policy import Policy, highest
from armwise.contextual.uncertainty import Information
from armwise.errors import ArmwiseError

# A determinant that has exactly doubled has not passed the test of line 9, whatever rounding says.
DOUBLING = np.log(2) + 1e-11
# Numbers that a stored mixture may hold.
LARGEST = 20_000_000


@dataclass(frozen=True, eq=False)
class Phase:
    """The policy's `forms`, and the (steps, arms) `shares` it gave its contexts: 1, or split among ties."""

    forms: Floats
    shares: Floats


def phases(offline: Features, start: Information, alpha: float) -> Iterator[Phase]:
    """Run the planner through `offline`, adding α·φφᵀ at each step."""
    barred = np.where(offline.available, 0.0, -np.inf)
    information, first, reach = start, 0, 4
    while first < len(offline):
        forms, goal = offline.forms(information.inverse), information.log_determinant + DOUBLING
        parts: list[Floats] = []
        while first < len(offline) and information.log_determinant <= goal:
            window = offline.take(slice(first, first + reach))
            scores = window.scores(forms)
            shares = highest(scores + barred[first : first + reach])
            if parts:
                scores = window.quadratic(information.inverse)
            # Each step raises log det by at most α‖φ‖², so no switch comes before these add up to what is
            # left.
            rises = np.einsum("na,na->n", scores, shares).cumsum()
            steps = int(rises.searchsorted((goal - information.log_determinant) / alpha)) + 1
            parts.append(shares[:steps])
            information = information.plus(window.take(slice(steps)).moment(alpha * parts[-1]))
            first += len(parts[-1])
            reach = 2 * reach if steps > reach else 4 + steps // 4
        shares = np.concatenate(parts)
        reach = 4 + len(shares) + len(shares) // 4
        yield Phase(forms, shares)


def planner_policy(offline: Features, start: Information, alpha: float, base: Policy) -> Policy:
    """The mixture of the planner's steps, above the floors of `base`. With no steps left, its next policy."""
    forms, lengths = [], []
    for phase in phases(offline, start, alpha):
        forms.append(phase.forms)
        lengths.append(len(phase.shares))
        if len(forms) * phase.forms.size > LARGEST:
            raise ArmwiseError(
                f"The paper's planner needs over {len(forms):,} policies for these {offline.dimension:,} "
                "features, too many to store. Use the optimal method, or a smaller model."
            )
    if not forms:
        forms, lengths = [offline.forms(start.inverse)], [1]
    weights, offsets = np.array(lengths) / sum(lengths), np.zeros((len(forms), offline.arms))
    return replace(base, forms=np.array(forms), weights=weights, offsets=offsets, greedy=True)
