"""Predictions at a table's settings, and across a slice through the best one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from armwise.core.arrays import Matrix
from armwise.core.errors import warn
from armwise.options.reading import Reading
from armwise.options.types import Source
from armwise.regression.mixtures import exact_sums
from armwise.regression.model import Model
from armwise.results.fit import Surface
from armwise.runsheet.fitting.sheet import Results
from armwise.runsheet.reading import read_settings
from armwise.space import Space
from armwise.tables import Table, read_table
from armwise.tables.spaces import values_of

_SIDE = 61  # Settings along each side of a contour plot.


def columns_for(outcome: str) -> tuple[str, str, str]:
    return outcome, f"{outcome}_lower", f"{outcome}_upper"


@dataclass(frozen=True)
class Predictor:
    results: Results
    model: Model
    space: Space
    best: Matrix

    def predict(self, source: Source, reading: Reading) -> pd.DataFrame:
        results, count = self.results, len(self.results.formula.names)
        table = read_table(source, results.formula.names, rest=True, what="the settings", **reading)
        points = np.tile(self.best, (len(table), 1))
        seen, points[:, :count] = read_settings(table, results.columns[:count])
        self._check(table, points)
        mixtures = [own for own in results.mixtures if max(own.parts) < count]
        for mixture in mixtures:
            names = [results.factors[at].name for at in mixture.parts]
            problem = f"does not make {' + '.join(names)} = {mixture.total:g}, as in every run. Fix the row."
            table.refuse(~mixture.fits(points), names[-1], problem)
        figures = self.model.predictions(exact_sums(points, mixtures))
        predictions = dict(zip(columns_for(results.outcome.name), figures, strict=True))
        if unknown := int(np.isnan(predictions[results.outcome.name]).sum()):
            warn(
                f"{table.source}: no prediction for {unknown:,} of the rows, which need a term that was lost."
            )
        settings = values_of(seen, points[:, :count])
        kept = [name for name in table.names if name not in predictions]
        columns = {name: settings[name] if name in settings else table.labels(name) for name in kept}
        return pd.DataFrame(columns | predictions)

    def surface(self) -> Surface | None:
        """Through the best setting, across the two numbers that matter most."""
        space, lasts = self.space, [own.parts[-1] for own in self.results.mixtures]
        ranged = [at for at in space.numeric if space.factors[at].count > 1 and at not in lasts]
        sways = {at: np.fmax.reduce(np.abs(self._across([at])[1] - self._top)) for at in ranged}
        columns = sorted(sorted(ranged, key=lambda at: -np.nan_to_num(sways[at]))[:2])
        if not columns:
            return None
        axes, means = self._across(columns)
        names, runs = [space.names[at] for at in columns], self.results.points[:, columns]
        return (
            Surface(names, axes, means, runs)
            if np.isfinite(means).sum() > _SIDE ** (len(axes) - 1) * 2
            else None
        )

    @property
    def _top(self) -> float:
        return float(self.model.means(self.best[None])[0])

    def _across(self, columns: list[int]) -> tuple[list[Matrix], Matrix]:
        """A mixture's last part makes up its sum."""
        factors = self.space.factors
        axes = [np.linspace(factors[at].low, factors[at].high, _SIDE) for at in columns]
        points = np.tile(self.best, (_SIDE ** len(columns), 1))
        points[:, columns] = np.column_stack([own.ravel() for own in np.meshgrid(*axes)])
        for (*others, last), total in self.results.mixtures:
            points[:, last] = np.clip(
                total - points[:, others].sum(axis=1), factors[last].low, factors[last].high
            )
        means = np.where(self.space.rules.met(points), self.model.means(points), np.nan)
        return axes, means.reshape([_SIDE] * len(columns))

    def _check(self, table: Table, points: Matrix) -> None:
        formula, outside = self.results.formula, np.zeros(len(table), dtype=bool)
        for name, factor, own in zip(formula.names, self.results.factors, points.T, strict=False):
            if factor.labels is not None:
                table.refuse(
                    own >= len(factor.labels), name, "was never run, so it has no prediction. Fix it."
                )
                continue
            outside |= (own < factor.low) | (own > factor.high)
            if any(part.name == name and part.form == "log" for term in formula.terms for part in term):
                table.refuse(own <= 0, name, "has no logarithm. Fix it.")
        if outside.any():
            warn(
                f"{table.source}, row {table.lines[outside.argmax()]} is outside the ranges that were run, "
                f"where the model is untested ({outside.sum():,} in all)."
            )
