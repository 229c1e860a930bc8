"""The methods that Fiez et al. compare RAGE with. Each has the `ask`, `tell`, `done` and `best` of a `Race`.

They assume noise of a known sd; 0/1 outcomes count as sd ½. They are for comparisons, not for real searches.
"""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from armwise.bestarm.race.data.noise import largest_sd
from armwise.bestarm.race.lower_bound import hardness
from armwise.bestarm.race.problem import pose
from armwise.core.arrays import Counts, Matrix, Vector, as_generator, as_matrix, as_vector
from armwise.core.errors import ArmwiseError
from armwise.optimal import information, solve, span, squared_norms, whitener

Noise = float | Literal["binary"]
_TOLERANCE = 1e-2


class _Baseline:
    """Running totals per probe, from which every baseline estimates θ by least squares."""

    def __init__(self, items: ArrayLike, probes: ArrayLike | None, delta: float, noise: Noise) -> None:
        problem = pose(items, probes, delta=delta, noise=noise, method="rage")
        if (sd := largest_sd(problem.goal.outcome)) is None:
            raise ArmwiseError('A baseline cannot estimate the noise. Give its sd, or "binary".')
        self.delta, self.sd = delta, sd
        self.items = as_matrix(items, "items")
        self.probes = self.items if probes is None else as_matrix(probes, "probes")
        self.counts = np.zeros(len(self.probes))
        self.gram = np.zeros((self.items.shape[1],) * 2)
        self.score = np.zeros(self.items.shape[1])
        self.sheets = 0
        self.best = 0
        self.done = False

    def tell(
        self,
        counts: ArrayLike,
        means: ArrayLike,
        sds: ArrayLike | None = None,
        skews: ArrayLike | None = None,
    ) -> None:
        """Add one sheet's results. Only the means are used."""
        counts = as_vector(counts, "counts", len(self.probes))
        used = np.flatnonzero(counts)
        rows = self.probes[used]
        self.score += (counts[used] * as_vector(np.asarray(means)[used], "means")) @ rows
        self.gram += information(rows, counts[used])
        self.counts += counts
        self.sheets += 1
        self._decide()

    def _decide(self) -> None:
        raise NotImplementedError


class _FixedDesign(_Baseline):
    """Draw probes from one design in growing phases, until the leader beats every item by RAGE's width.

    As in the authors' code, the phases are numbered k = 1, 3, 5, …, and phase k takes ⌈growth^k⌉
    measurements and spends δ / (2k² · comparisons).
    """

    weights: Vector
    growth: float
    comparisons: int
    rng: np.random.Generator

    def ask(self, size: int | None = None) -> Counts:
        """How often to measure each probe in the next phase."""
        size = size or int(np.ceil(self.growth ** (2 * self.sheets + 1)))
        return self.rng.multinomial(size, self.weights / self.weights.sum())

    def _decide(self) -> None:
        used = np.flatnonzero(self.counts)
        measured = span(np.sqrt(self.counts[used, None]) * self.probes[used])
        theta = measured.basis @ (self.score @ measured.basis)
        self.best = self._leader(theta)
        differences = self.items[self.best] - self.items
        spent = self.delta / (2 * (2 * self.sheets - 1) ** 2 * self.comparisons)
        widths = self.sd * np.sqrt(-2 * np.log(spent) * squared_norms(differences, measured.basis))
        self.done = bool(np.all(differences @ theta >= widths) and measured.contains(differences).all())

    def _leader(self, theta: Vector) -> int:
        return int((self.items @ theta).argmax())


class Static(_FixedDesign):
    """The best design for all differences between items, never changed."""

    growth = 1.35

    def __init__(
        self,
        items: ArrayLike,
        probes: ArrayLike | None = None,
        delta: float = 0.05,
        noise: Noise = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(items, probes, delta, noise)
        self.weights = solve(self.probes, "XY", self.items).weights
        self.comparisons = len(self.items) ** 2
        self.rng = as_generator(seed)


class Oracle(_FixedDesign):
    """Knows θ: samples from the design that attains ρ*, and only waits for the data to confirm the best."""

    growth = 1.1

    def __init__(
        self,
        items: ArrayLike,
        theta: ArrayLike,
        probes: ArrayLike | None = None,
        delta: float = 0.05,
        noise: Noise = 1.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(items, probes, delta, noise)
        exact = hardness(self.items, theta, self.probes, tol=_TOLERANCE).weights
        self.best = int((self.items @ np.asarray(theta)).argmax())
        # The exact design starves easy items until each is as close a call as the hardest, and the
        # unluckiest of them then holds up the stop. A small even share keeps this baseline strong.
        even = solve(self.probes, "G", self.items[self.best] - self.items, _TOLERANCE).weights
        self.weights = 0.97 * exact + 0.03 * even
        self.comparisons = len(self.items)
        self.rng = as_generator(seed)

    def _leader(self, theta: Vector) -> int:
        return self.best


class LinGapE(_Baseline):
    """LinGapE (Xu, Honda and Sugiyama) with ridge 1 and its ratio rule. `norm` is a bound on ‖θ‖.

    It measures every probe once, and then works on the leader and its most hopeful rival. The original
    looks again after each measurement, as `ask(1)` does. A plain `ask()` keeps the pair for 1% of the
    measurements taken since the first sheet, so that millions of them need only a thousand looks.
    """

    def __init__(
        self,
        items: ArrayLike,
        norm: float,
        probes: ArrayLike | None = None,
        delta: float = 0.05,
        noise: Noise = 1.0,
    ) -> None:
        super().__init__(items, probes, delta, noise)
        self.norm = norm
        self.gram += np.eye(len(self.gram))
        self.rival = 0
        self.ratios: dict[frozenset[int], Vector] = {}

    def ask(self, size: int | None = None) -> Counts:
        """How often to measure each probe before the next look."""
        if not self.sheets:
            return np.ones(len(self.probes), dtype=np.int64)
        pair = frozenset((self.best, self.rival))
        if pair not in self.ratios:
            self.ratios[pair] = _ratios(self.probes, self.items[self.best] - self.items[self.rival])
        size = size or max(1, int(0.01 * (self.counts.sum() - len(self.probes))))
        return _catch_up(self.counts, self.ratios[pair], size)

    def _decide(self) -> None:
        root = whitener(self.gram)
        estimates = self.items @ (root @ (self.score @ root))
        self.best = int(estimates.argmax())
        evidence = np.log(len(self.items) ** 2 / self.delta) - np.log(root.diagonal()).sum()
        radius = self.sd * np.sqrt(2 * evidence) + self.norm
        widths = radius * np.sqrt(squared_norms(self.items - self.items[self.best], root))
        hopes = np.where(widths > 0, estimates - estimates[self.best] + widths, -np.inf)
        self.rival = int(hopes.argmax())
        self.done = bool(hopes[self.rival] <= 0)


def _ratios(probes: Matrix, difference: Vector) -> Vector:
    """The best design for one difference, which is the smallest ℓ₁ way to write it in the probes."""
    weights = solve(probes, "G", difference[None], _TOLERANCE).weights
    return np.where(weights > _TOLERANCE / 100, weights, 0.0)


def _catch_up(counts: Vector, ratios: Vector, size: int) -> Counts:
    """What `size` repeats of "measure the probe with the least count / ratio" add, without the loop."""
    support = np.flatnonzero(ratios)
    support = support[np.argsort(counts[support] / ratios[support])]
    held, shares = counts[support], ratios[support]
    level = ((size + held.cumsum()) / shares.cumsum()).min()
    added = np.maximum(np.ceil(level * shares - held), 0)
    for _ in range(int(added.sum()) - size):
        added[np.where(added > 0, (held + added - 1) / shares, -np.inf).argmax()] -= 1
    sheet = np.zeros(len(counts), dtype=np.int64)
    sheet[support] = added
    return sheet
