"""Everything that a study's outcomes show: the rule, what it is worth, and whether to believe it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Floats, Integers
from armwise.contextual.inference.arm_means import arm_figure, cross_fitted, whole_scorer
from armwise.contextual.inference.intervals import Estimate, Figure, Scorer
from armwise.contextual.inference.sample import Sample, sample_of
from armwise.contextual.learning.choices import Choices
from armwise.contextual.learning.concerns import Concern, imbalanced, missingness, poor_overlap
from armwise.contextual.learning.folds import HeldOut, Lesson, Teacher, deal, hold_out
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.rule import Rule
from armwise.contextual.learning.tree import Tree
from armwise.contextual.planning.setting import Held
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

# The fewest held-out people or clusters that give figures, and a verdict.
FOR_FIGURES, FOR_VERDICT = 6, 15
# The prior alone gives a covariate about even odds of mattering, so only near certainty is worth reporting.
SURE = 0.95


@dataclass(frozen=True, eq=False)
class Learned:
    """Plain data that can be stored. A figure that the data cannot give is None; no figure is NaN.

    `value`, `gain` (over the best single arm) and `tree_value` come from `held_out` people. `means` and
    `differences` are among those eligible. `set_aside` people taught the rule but are in no figure, since
    some arm was closed to them; `unsupported` is each arm's share of the others who had no chance of it.
    """

    rule: Rule
    best: int
    shares: Floats
    moderators: tuple[tuple[int, float], ...]
    means: tuple[Estimate | None, ...]
    differences: tuple[Estimate | None, ...]
    value: Estimate | None
    gain: Estimate | None
    held_out: int
    verdict: Literal["personalise", "single", "withheld"]
    concerns: tuple[Concern, ...]
    assigned: Integers
    observed: Integers
    set_aside: int
    unsupported: Floats
    tree: Tree
    tree_value: Estimate | None


@dataclass(frozen=True)
class _Worth:
    value: Estimate | None = None
    gain: Estimate | None = None
    tree_value: Estimate | None = None
    helps: bool = False
    people: int = 0


@one_thread()
def learn(
    held: Held,
    rng: np.random.Generator,
    *,
    method: str = "shrinkage",
    covariates: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    assumed: bool = False,
    weights: ArrayLike | None = None,
    control: int | None = None,
    splitters: ArrayLike | None = None,
    capacity: ArrayLike | None = None,
) -> Learned:
    """Learn who should get which arm, and measure that rule on people who did not teach it.

    Higher outcomes are better, and NaN is a missing one. `covariates` numbers the covariate of each column
    of `values`. `probabilities` is (people, arms), with NaN where none was logged; `assumed` says that
    nobody vouches for the randomisation. `weights` are 1 over each person's chance of being recruited.
    The tree may cut the columns of `splitters`, and `capacity` is each arm's largest share of people.
    """
    everyone = Rows.of(held, covariates)
    arms = range(everyone.features.arms)
    if method not in ("shrinkage", "ridge"):
        raise ArmwiseError(f'method must be "shrinkage" or "ridge", not {method!r}.')
    if control is not None and control not in arms:
        raise ArmwiseError(f"control must be an arm from 0 to {arms[-1]}, not {control!r}.")
    if not everyone.observed.any():
        raise ArmwiseError("There are no outcomes to learn from yet. Record some first.")
    sample = sample_of(everyone, probabilities, weights)
    teacher = _teacher(everyone, method, weights, splitters, capacity)
    rows = teacher.rows
    folds, shuffled = deal(sample, rows, rng), rng.permutation(len(rows))
    lesson = teacher.lesson(shuffled)
    predicted = cross_fitted(sample, rows, lesson.model, rng)
    whole = whole_scorer(sample, predicted)

    units = len(np.unique(sample.rows.units[folds[sample.positions] > 0]))
    worth = _Worth()
    if units >= FOR_FIGURES:
        worth = _worth(hold_out(teacher, sample, folds, shuffled), whole, lesson, teacher.splitters)
    found: dict[Concern, bool] = {
        "assumed": assumed,
        "imbalance": imbalanced(sample, predicted),
        **dict.fromkeys(missingness(everyone), True),
        "overlap": poor_overlap(sample),
        "few": units < FOR_VERDICT or len(np.unique(sample.rows.arms)) < 2,
        "constant": not np.ptp(rows.outcomes),
    }
    concerns = tuple(concern for concern, holds in found.items() if holds)
    # The posterior trusts the model of the noise, so its moderators wait for a verdict that does not.
    moderators = lesson.fit.moderators() if worth.helps and not concerns else ()
    compared = arms if control is not None else ()
    return Learned(
        rule=lesson.rule,
        best=int(lesson.choices.ranking[0]),
        shares=np.average(lesson.choices.personal(), axis=0, weights=teacher.weights[shuffled]),
        moderators=tuple(pair for pair in moderators if pair[1] > SURE),
        means=tuple(_estimate(arm_figure(whole, arm), sample) for arm in arms),
        differences=tuple(_estimate(arm_figure(whole, arm, control), sample, True) for arm in compared),
        value=worth.value,
        gain=worth.gain,
        held_out=worth.people,
        verdict="withheld" if concerns else "personalise" if worth.helps else "single",
        concerns=concerns,
        assigned=np.bincount(everyone.arms, minlength=len(arms)),
        observed=np.bincount(rows.arms, minlength=len(arms)),
        set_aside=len(rows) - len(sample.rows),
        unsupported=sample.unsupported(),
        tree=lesson.tree.rounded(teacher.splitters),
        tree_value=worth.tree_value,
    )


def _teacher(
    everyone: Rows,
    method: str,
    weights: ArrayLike | None,
    splitters: ArrayLike | None,
    capacity: ArrayLike | None,
) -> Teacher:
    seen, count = everyone.observed, everyone.features.arms
    columns = everyone.features.values if splitters is None else np.asarray(splitters, dtype=float)
    if columns.ndim != 2 or len(columns) != len(everyone):
        raise ArmwiseError(
            f"splitters has shape {columns.shape}, but needs {len(everyone)} rows, one per person."
        )
    shares = np.ones(count) if capacity is None else np.asarray(capacity, dtype=float)
    if shares.shape != (count,) or not (shares >= 0).all() or shares.sum() < 1 - 1e-9:
        raise ArmwiseError(
            f"capacity must give each of the {count} arms a share of 0 or more, 1 or more in all."
        )
    selection = np.ones(len(everyone)) if weights is None else np.asarray(weights, dtype=float)
    return Teacher(everyone.take(seen), method == "ridge", selection[seen], columns[seen], shares)


def _worth(held_out: HeldOut, whole: Scorer, lesson: Lesson, splitters: Floats) -> _Worth:
    scorer, sample = held_out.scorer, whole.sample
    final = lesson.applied(sample.rows)
    rule, final_rule = held_out.table(Choices.personal), final.personal()
    final_tree = final.plain(lesson.tree.assign(splitters[sample.positions]))
    rivals = [
        scorer.figure(rule - held_out.table(partial(Choices.plain, arms=arm)))
        for arm in np.unique(sample.rows.arms).tolist()
    ]
    gain = _bracket(
        scorer.figure(rule - held_out.table(Choices.best)), whole.figure(final_rule - final.best())
    )
    # Nobody knows which arm is truly best, so the lower limit must hold against each of them.
    gain = gain[0], min(gain[1], *(rival.limits()[0] for rival in rivals)), gain[2]
    return _Worth(
        _clipped(_bracket(scorer.figure(rule), whole.figure(final_rule)), sample),
        _clipped(gain, sample, True),
        _clipped(_bracket(scorer.figure(held_out.tree), whole.figure(final_tree)), sample),
        helps=all(rival.limits(0.95)[0] > 0 for rival in rivals),
        people=len(rule),
    )


def _bracket(held_out: Figure, whole: Figure) -> tuple[float, float, float]:
    """The held-out figure, with limits that also hold for the final rule.

    The folds' rules saw fewer people than the final one, so their figure tends to be too low for it, while
    its score on the people who taught it tends to be too high. The interval spans both.
    """
    low, high = held_out.limits()
    return held_out.value, min(low, held_out.value - whole.margins()[0]), max(high, whole.limits()[1])


def _estimate(figure: Figure | None, sample: Sample, difference: bool = False) -> Estimate | None:
    return None if figure is None else _clipped((figure.value, *figure.limits()), sample, difference)


def _clipped(figures: tuple[float, ...], sample: Sample, difference: bool = False) -> Estimate:
    """A rate stays a rate."""
    bounds = ((-1.0, 1.0) if difference else sample.extremes) if sample.binary else (-np.inf, np.inf)
    return Estimate(*np.clip(figures, *bounds).tolist())
