"""Design problems on ranges, mixtures and split plots, as plain data that any tool's environment can read."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


@dataclass(frozen=True)
class Problem:
    """Process factors x0, x1, … run from −1 to 1, and the first `held` of them are held within each block.

    A mixture's shares m0, m1, … sum to 1 between their `shares` bounds. Each of `cuts` is the weights of the
    first process factors, and the most that their sum may be.
    """

    runs: int
    order: str
    factors: int = 0
    shares: tuple = ()
    cuts: tuple = ()
    blocks: int = 1
    held: int = 0

    @property
    def process(self):
        return [f"x{at}" for at in range(self.factors)]

    @property
    def mixture(self):
        return [f"m{at}" for at in range(len(self.shares))]

    @property
    def bounds(self):
        return dict(zip(self.mixture, self.shares, strict=True)) | dict.fromkeys(self.process, (-1, 1))

    @property
    def terms(self):
        terms = [(name,) for name in self.mixture] or [(), *zip(self.process)]
        if self.order != "linear":
            terms += combinations(self.bounds, 2)
        if self.order == "quadratic":
            terms += [(name, name) for name in self.process]
        if self.order == "special cubic":
            terms += combinations(self.mixture, 3)
        return terms

    def formula(self, square="I({}**2)"):
        terms = (square.format(t[0]) if len(set(t)) < len(t) else ":".join(t) for t in self.terms if t)
        return " + ".join(terms) + (" - 1" if self.shares else "")

    def cut_texts(self, name="{}"):
        return [
            " + ".join(f"{weight} * {name.format(f'x{at}')}" for at, weight in enumerate(weights))
            + f" <= {most}"
            for weights, most in self.cuts
        ]

    def options(self):
        """As keywords of `armwise.design`."""
        return {
            "levels": {name: f"{low}..{high}" for name, (low, high) in self.bounds.items()},
            "model": self.formula(),
            "runs": self.runs,
            "require": self.cut_texts() + ([" + ".join(self.mixture) + " = 1"] if self.shares else []),
            "blocks": self.blocks,
            "per_block": self.process[: self.held],
        }

    def information(self, sheet):
        """det(XᵀV⁻¹X)^(1/p) of a sheet in order of block, with V = I + ZZᵀ in a split plot."""
        columns = {name: np.asarray(sheet[name], float) for name in self.bounds}
        for name, (low, high) in self.bounds.items():
            assert low - 1e-5 <= columns[name].min() and columns[name].max() <= high + 1e-5, name
        assert not self.shares or np.allclose(sum(columns[name] for name in self.mixture), 1, atol=1e-5)
        for weights, most in self.cuts:
            assert (sum(w * columns[f"x{at}"] for at, w in enumerate(weights)) <= most + 1e-5).all()
        for name in self.process[: self.held]:
            assert not np.ptp(columns[name].reshape(self.blocks, -1), axis=1).any()
        X = np.column_stack([np.prod([np.ones(self.runs), *map(columns.get, t)], axis=0) for t in self.terms])
        Z = np.repeat(np.eye(self.blocks), self.runs // self.blocks, axis=0) * bool(self.held)
        sign, logarithm = np.linalg.slogdet(X.T @ np.linalg.solve(np.eye(self.runs) + Z @ Z.T, X))
        return float(np.exp(logarithm / X.shape[1])) if sign > 0 else 0.0


FREE = ((0, 1),)
REPORTED = {
    "2 ranges, quadratic": Problem(7, "quadratic", 2),
    "3 ranges, quadratic": Problem(15, "quadratic", 3),
    "4 ranges, quadratic": Problem(20, "quadratic", 4),
    "5 ranges, quadratic": Problem(30, "quadratic", 5),
    "6 ranges, quadratic": Problem(40, "quadratic", 6),
    "6 ranges, interactions": Problem(28, "interactions", 6),
    "9 ranges, linear": Problem(14, "linear", 9),
    "2 ranges, two cuts": Problem(10, "quadratic", 2, cuts=(((1, 1), 1), ((-1, -1), 0.5))),
    "4 ranges, one cut": Problem(22, "quadratic", 4, cuts=(((1, 1, 1), 1.2),)),
    "3 shares, quadratic": Problem(10, "quadratic", shares=FREE * 3),
    "4 shares, special cubic": Problem(18, "special cubic", shares=FREE * 4),
    "3 bounded shares": Problem(10, "quadratic", shares=((0.1, 0.6), (0.1, 0.7), (0.05, 0.5))),
    "5 bounded shares": Problem(22, "quadratic", shares=((0, 0.5), (0, 0.4), (0.1, 0.6), (0, 0.3), (0, 1))),
    "3 shares, 2 ranges": Problem(20, "quadratic", 2, FREE * 3),
    "1 held, 1 free, 4 blocks": Problem(20, "quadratic", 2, blocks=4, held=1),
    "1 held, 2 free, 6 blocks": Problem(24, "quadratic", 3, blocks=6, held=1),
    "2 held, 2 free, 10 blocks": Problem(30, "quadratic", 4, blocks=10, held=2),
    "2 held, 4 free, interactions": Problem(32, "interactions", 6, blocks=8, held=2),
    "2 held, 3 free, 12 blocks": Problem(48, "quadratic", 5, blocks=12, held=2),
    "1 held, 3 shares, 6 blocks": Problem(24, "quadratic", 1, FREE * 3, blocks=6, held=1),
}
# The search's constants were chosen on these.
TUNING = {
    "3 ranges, saturated": Problem(10, "quadratic", 3),
    "4 ranges": Problem(24, "quadratic", 4),
    "5 ranges": Problem(26, "quadratic", 5),
    "7 ranges": Problem(45, "quadratic", 7),
    "5 ranges, interactions": Problem(20, "interactions", 5),
    "7 ranges, interactions": Problem(32, "interactions", 7),
    "10 ranges, linear": Problem(15, "linear", 10),
    "3 ranges, two cuts": Problem(14, "quadratic", 3, cuts=(((1, 2), 1.5), ((-1, 1, 1), 1.3))),
    "4 bounded shares": Problem(14, "quadratic", shares=((0.4, 0.6), (0.1, 0.5), (0.1, 0.5), (0.03, 0.08))),
    "5 shares, special cubic": Problem(28, "special cubic", shares=FREE * 5),
    "1 held, 3 free": Problem(28, "quadratic", 4, blocks=7, held=1),
    "2 held, 1 free": Problem(18, "quadratic", 3, blocks=9, held=2),
    "3 held, 3 free, interactions": Problem(32, "interactions", 6, blocks=8, held=3),
}
