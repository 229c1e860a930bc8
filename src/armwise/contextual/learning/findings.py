"""Everything that a study's outcomes show: the rule, what it is worth, and whether to believe it."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.inference.effects import Analysis, Estimate
from armwise.contextual.inference.groups import ranks
from armwise.contextual.inference.heterogeneity import p_differ
from armwise.contextual.inference.looks import Looks
from armwise.contextual.inference.policy_value import Figure, Scorer
from armwise.contextual.inference.sample import Sample, sample_of
from armwise.contextual.learning.choices import Choices
from armwise.contextual.learning.concerns import Concern, imbalanced, missingness, poor_overlap
from armwise.contextual.learning.folds import HeldOut, Lesson, Teacher, deal, hold_out, queue
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.rule import Rule
from armwise.contextual.learning.terms import terms_of
from armwise.contextual.learning.tree import Tree
from armwise.contextual.learning.valuation import Valuation
from armwise.contextual.learning.verdict import beaten
from armwise.contextual.planning.setting import Held
from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.core.threads import one_thread

# The fewest held-out people or clusters that give figures, and a verdict.
FOR_FIGURES, FOR_VERDICT = 6, 15
# The prior alone gives a covariate about even odds of mattering, so only near certainty is worth reporting.
SURE = 0.95
# A rule is not worth an expected gain under this many sds of the noise, or standard errors of a mean.
NEGLIGIBLE_SDS, NEGLIGIBLE_ERRORS = 0.005, 0.2
# Each is one-sided for the verdict, and two-sided for an interval.
ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Learned:
    """Plain data that can be stored. A figure that the data cannot give is None; no figure is NaN.

    `means` and `differences` are the primary analysis's, among those eligible. `gain` over the best single
    arm comes from `held_out` people, and `value` is that arm's `best_value` improved by it. The rule is
    advised if `personal`. `set_aside` people taught it but are in no figure, since some arm was closed to
    them; `unsupported` is each arm's share of the others who had no chance of it.
    """

    rule: Rule
    best: int
    personal: bool
    expected_gain: float
    shares: Vector
    moderators: tuple[tuple[int, float], ...]
    means: tuple[Estimate | None, ...]
    differences: tuple[Estimate | None, ...]
    best_value: Estimate | None
    value: Estimate | None
    gain: Estimate | None
    held_out: int
    verdict: Literal["personalise", "single", "withheld"]
    p_differ: float | None
    concerns: tuple[Concern, ...]
    assigned: Indices
    observed: Indices
    set_aside: int
    unsupported: Vector
    tree: Tree
    tree_value: Estimate | None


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
    strata: ArrayLike | None = None,
    outcome: Outcome | None = None,
    randomised: ArrayLike | None = None,
    analysis: Analysis | None = None,
    looks: Looks = Looks(),  # noqa: B008
    alpha: float = ALPHA,
) -> Learned:
    """Learn who should get which arm, and measure that rule on people who did not teach it.

    NaN is a missing outcome, and higher is better unless `outcome` says otherwise. `covariates` numbers the
    covariate of each column of `values`. `probabilities` is (people, arms), with NaN where none was logged;
    `assumed` says that nobody vouches for the randomisation. People who are not `randomised` only teach.
    `weights` are 1 over each person's chance of being recruited. The tree may cut the columns of `splitters`,
    and `capacity` is each arm's largest share of people. The arms' figures come from `analysis`, if given.
    """
    given = Rows.of(held, covariates)
    arms = range(given.features.arms)
    if method not in ("shrinkage", "ridge"):
        raise ArmwiseError(f'method must be "shrinkage" or "ridge", not {method!r}.')
    if control is not None and control not in arms:
        raise ArmwiseError(f"control must be an arm from 0 to {arms[-1]}, not {control!r}.")
    trusted = np.ones(len(given), dtype=bool) if randomised is None else np.asarray(randomised, dtype=bool)
    if not given.observed[trusted].any():
        raise ArmwiseError("There are no outcomes to learn from yet. Record some first.")
    outcome = (outcome or Outcome("outcome")).seeing(given.outcomes)
    everyone = replace(given, outcomes=outcome.oriented(given.outcomes))
    design = _part(probabilities, trusted), _part(weights, trusted), _part(strata, trusted)
    analysis = analysis or Analysis(sample_of(given.take(trusted), *design, outcome=outcome))
    sample = sample_of(everyone.take(trusted), *design, outcome=replace(outcome, aim="max"))
    sample = replace(sample, positions=np.flatnonzero(trusted[everyone.observed])[sample.positions])
    teacher = _teacher(everyone, trusted, method, weights, splitters, capacity)
    rows, level = teacher.rows, looks.level(alpha)
    order, shuffled = queue(rows, rng), rng.permutation(len(rows))
    folds = deal(sample, rows, order)
    lesson, model_best = _with_best(_within_strata(teacher, sample).lesson(shuffled), analysis, outcome)
    tree, best = teacher.tree(lesson, shuffled), int(lesson.choices.ranking[0])
    whole = Scorer(sample, sample.shifted(lesson.model.scores(sample.rows.features)))

    units = len(np.unique(sample.units[folds[sample.positions] > 0]))
    held_out = hold_out(teacher, sample, folds, shuffled) if units >= FOR_FIGURES else None
    rivals = _rivals(held_out, sample, lesson) if held_out else {}
    found: dict[Concern, bool] = {
        "assumed": assumed,
        "imbalance": imbalanced(sample, whole.predicted),
        **dict.fromkeys(missingness(everyone.take(trusted)), True),
        "overlap": poor_overlap(sample),
        "few": units < FOR_VERDICT or len(rivals) < 2,
        "constant": not np.ptp(rows.outcomes),
    }
    concerns = tuple(concern for concern, holds in found.items() if holds)
    spent = looks.spent(2 * ALPHA)
    helps = not concerns and all(beaten(teacher, sample, order, spent, *rival) for rival in rivals.items())

    people = teacher.weights[shuffled] / teacher.weights.sum()
    chosen = lesson.choices.personal()
    expected = float(people @ ((chosen - lesson.choices.best()) * lesson.choices.scores).sum(axis=1))
    negligible = max(NEGLIGIBLE_SDS, NEGLIGIBLE_ERRORS / np.sqrt(len(rows)))
    noticeable = bool(expected > negligible * lesson.fit.noise * lesson.fit.unit)
    worth = Valuation(whole, held_out, lesson.applied(sample.rows), rivals, outcome, level)
    single = worth.single(analysis.mean(best))
    value, gain = worth.over(single, worth.final.personal(), lambda folds: folds.table(Choices.personal))
    short = worth.final.plain(tree.assign(teacher.splitters[sample.positions]))
    differ = p_differ(sample)
    compared = (analysis.versus(arm, control) for arm in arms) if control is not None else ()
    return Learned(
        rule=lesson.rule,
        best=best,
        personal=helps or (noticeable and model_best and held_out is not None),
        expected_gain=max(expected, 0.0),
        shares=people @ chosen,
        # The posterior trusts the model of the noise, so its moderators wait for a verdict that does not.
        moderators=tuple(pair for pair in lesson.fit.moderators() if pair[1] > SURE) if helps else (),
        means=tuple(mean.interval(level) if mean else None for mean in map(analysis.mean, arms)),
        differences=tuple(effect.interval(level) if effect else None for effect in compared),
        best_value=single,
        value=value,
        gain=gain,
        held_out=len(held_out.tree) if held_out else 0,
        verdict="withheld" if concerns else "personalise" if helps else "single",
        p_differ=None if differ is None else float(looks.p(np.array([differ]), alpha)[0]),
        concerns=concerns,
        assigned=np.bincount(everyone.arms, minlength=len(arms)),
        observed=np.bincount(rows.arms, minlength=len(arms)),
        set_aside=int((trusted & everyone.observed).sum()) - len(sample.rows),
        unsupported=sample.unsupported(),
        tree=tree.rounded(teacher.splitters),
        tree_value=worth.over(single, short, lambda folds: folds.tree)[0],
    )


def _part(values: ArrayLike | None, rows: Mask) -> ArrayLike | None:
    return values if values is None or rows.all() else np.asarray(values)[rows]


def _teacher(
    everyone: Rows,
    trusted: Mask,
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
    # Where arms were not randomised each has a level of its own, so that who chose it earns it no credit.
    levels = ranks((everyone.waves * (count + 1) + ~trusted * (everyone.arms + 1))[seen])
    rows = everyone.take(seen)
    terms = terms_of(rows.features, rows.covariates, flexible=True)
    return Teacher(rows, levels, terms, method == "ridge", selection[seen], columns[seen], shares)


def _within_strata(teacher: Teacher, sample: Sample) -> Teacher:
    """The final rule is learned within strata, as the arms are compared.

    A fold's people are too few for that.
    """
    lone = np.count_nonzero(np.bincount(sample.blocks) == 1)
    if (
        not sample.stratified
        or teacher.ridge
        or sample.rows.clusters is not None
        or 2 * lone > len(sample.rows)
    ):
        return teacher
    levels = teacher.levels.copy()
    levels[sample.positions] = levels.max() + 1 + sample.blocks
    return replace(teacher, levels=ranks(levels))


def _with_best(lesson: Lesson, analysis: Analysis, outcome: Outcome) -> tuple[Lesson, bool]:
    """The model's best arm stays first, and True is returned, unless the primary analysis shows a better."""
    ranking = lesson.choices.ranking
    effects = {arm: analysis.versus(arm, int(ranking[0])) for arm in ranking[1:].tolist()}
    ahead = {arm: each for arm, each in effects.items() if each and outcome.sign * each.centre > 0}
    shown = {arm: abs(each.centre) for arm, each in ahead.items() if each.p() < ALPHA / len(effects)}
    if not shown:
        return lesson, True
    first = max(shown, key=lambda arm: shown[arm])
    choices = replace(lesson.choices, ranking=np.append(first, ranking[ranking != first]))
    return replace(lesson, choices=choices), False


def _rivals(held_out: HeldOut, sample: Sample, lesson: Lesson) -> dict[int, Figure]:
    """The folds' rules less each single arm that was tried, the hardest to beat first."""
    rule, tried = held_out.table(Choices.personal), set(np.unique(sample.rows.arms).tolist())
    return {
        arm: held_out.scorer.figure(rule - held_out.table(partial(Choices.plain, arms=arm)))
        for arm in lesson.choices.ranking.tolist()
        if arm in tried
    }
