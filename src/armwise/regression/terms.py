"""A formula's terms as a polynomial in the factors, coded for choosing runs or for reading a fit."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Self

import numpy as np
from scipy.linalg import helmert

from armwise.core.arrays import Indices, Matrix
from armwise.optimal import span
from armwise.optimal.polynomial import Polynomial, Variable
from armwise.regression.mixtures import Mixture
from armwise.space import Factor

CONSTANT = "constant"
MOST_OMITTED = 5000  # Columns of omitted terms, past which the later ones are not looked at.

Codes = Callable[[Factor], list[tuple[str, tuple[float, ...]]]]
_Piece = tuple[int, bool]  # A factor, and whether its logarithm is meant. A power repeats the piece.
_Product = tuple[_Piece, ...]
Aliases = dict[str, tuple[str, ...]]  # Each term that is lost, with those that it cannot be told from.
Products = dict[_Product, str]  # With the formula's term that each comes from.


def contrasts(factor: Factor) -> list[tuple[str, tuple[float, ...]]]:
    """Orthogonal, and of unit variance over the labels, so that no label is special."""
    count = len(factor.labels or ())
    return (
        [(factor.name, tuple(row)) for row in (-math.sqrt(count) * helmert(count)).tolist()] if count else []
    )


def differences(factor: Factor) -> list[tuple[str, tuple[float, ...]]]:
    """Each label against the first of `levels`, and centred over them, so other effects are averages."""
    labels, levels = factor.labels or (), factor.grid().astype(int)
    codes = np.eye(len(labels))
    codes[levels] -= 1 / len(levels)
    return [
        (f"{factor.name}[{label}]", tuple(codes[at])) for at, label in enumerate(labels) if at != levels[0]
    ]


@dataclass(frozen=True)
class Terms:
    """The polynomial, with each column's term and its own name."""

    polynomial: Polynomial
    terms: tuple[str, ...]
    names: tuple[str, ...]
    blend: Mixture | None = None
    """The mixture whose parts stand in for the constant, as in Scheffé's models."""

    def take(self, columns: Indices) -> Self:
        terms, names = (tuple(own[at] for at in columns) for own in (self.terms, self.names))
        return replace(self, polynomial=self.polynomial.take(columns), terms=terms, names=names)

    @property
    def unit(self) -> Matrix:
        """The coefficients that give 1 everywhere; zeros if none do."""
        ones = [()] if self.blend is None else [((at, False),) for at in self.blend.parts]
        products = (tuple((own.factor, own.log) for own in column) for column in self.polynomial.columns)
        return np.array([own in ones for own in products], dtype=float)

    def hypotheses(self) -> dict[str, Matrix]:
        """For each term, the combinations of coefficients that vanish if it has no effect.

        A mixture's parts cannot have no effect: they have none of their own if they are all alike.
        """
        identity, parts = np.eye(len(self.terms)), np.flatnonzero(self.unit)
        names = np.where(self.unit, "", self.terms)
        found = {name: identity[names == name] for name in dict.fromkeys(names.tolist()) if name}
        if len(parts) < 2:
            return found
        return {" + ".join(self.terms[at] for at in parts): identity[parts[1:]] - identity[parts[0]]} | found

    def separable(self, rows: Matrix, before: Sequence[str] = ()) -> tuple[Indices, Aliases]:
        """The columns that these rows can tell apart, after some others that come `before`; and the rest."""
        dependent, names = span(rows).dependencies(), [*before, *self.terms]
        others: dict[str, dict[str, None]] = {}
        for column, parts in dependent.items():
            others.setdefault(names[column], {}).update(dict.fromkeys(names[part] for part in parts))
        aliases = {term: tuple(own for own in parts if own != term) for term, parts in others.items()}
        kept = [at for at in range(len(self.terms)) if at + len(before) not in dependent]
        return np.array(kept, dtype=np.int64), aliases


@dataclass(frozen=True)
class Coding:
    """How factors become variables. `units` has each one's centre and scale; by default it spans −1 to 1."""

    factors: Sequence[Factor]
    mixtures: Sequence[Mixture]
    codes: Codes = contrasts
    units: Matrix | None = None

    def model(self, products: Products) -> Terms:
        blend = next((own for own in self.mixtures if () in _implied(own, products)), None)
        implied = _implied(blend, products) if blend else set()
        # Centring changes a model unless each product comes with those one factor shorter.
        known = {*products, *implied}
        plain = {
            piece for own in products for at, piece in enumerate(own) if own[:at] + own[at + 1 :] not in known
        }
        plain |= {(at, False) for at in blend.parts} if blend else set()
        terms = self._terms({own: name for own, name in products.items() if own not in implied}, plain, blend)
        return replace(terms, blend=blend)

    def omitted(self, present: Products) -> Terms:
        """The main effects, interactions of two and squares that the model lacks."""
        parts = {at for own in self.mixtures for at in own.parts}
        logged = {at for own in present for at, log in own if log} - {
            at for own in present for at, log in own if not log
        }
        pieces = [(at, at in logged) for at, factor in enumerate(self.factors) if factor.count > 1]
        whole = [piece for piece in pieces if piece[0] not in parts]
        curved = [
            (at, log) for at, log in whole if not self.factors[at].categorical and self.factors[at].count > 2
        ]
        every = [*zip(whole), *zip(curved, curved, strict=True), *combinations(pieces, 2)]
        known = set(present).union(*(_implied(own, present) for own in self.mixtures))
        lacking = [own for own in every if own not in known]
        widths = list(map(self.width, lacking))
        kept = lacking[: np.searchsorted(np.cumsum(widths), MOST_OMITTED, side="right")]
        return self._terms({own: self._title(own) for own in kept}, {(at, False) for at in parts}, None)

    def _terms(self, products: Products, plain: Collection[_Piece], blend: Mixture | None) -> Terms:
        pieces = {piece for own in products for piece in own}
        variables = {piece: self._variables(piece, piece in plain, blend) for piece in pieces}
        columns, terms, names = [], [], []
        for own, term in products.items():
            title = self._title(own, term)
            for choice in product(*(variables[piece] for piece in own)):
                columns.append(tuple(variable for _, variable in choice))
                terms.append(title)
                names.append(self._title(own, term, (name for name, _ in choice)))
        return Terms(Polynomial(tuple(columns)), tuple(terms), tuple(names))

    def width(self, product: _Product) -> int:
        return math.prod(len(labels) - 1 for at, _ in product if (labels := self.factors[at].labels))

    def _variables(self, piece: _Piece, plain: bool, blend: Mixture | None) -> list[tuple[str, Variable]]:
        at, log = piece
        factor = self.factors[at]
        if factor.categorical:
            return [(name, Variable(at, codes=codes)) for name, codes in self.codes(factor)]
        low, high = map(math.log if log else float, (factor.low, factor.high))
        centre, scale = ((low + high) / 2, (high - low) / 2) if self.units is None or log else self.units[at]
        if plain:
            centre, scale = 0, blend.total if blend and at in blend.parts else math.hypot(centre, scale)
        return [(factor.name, Variable(at, float(centre), float(scale) or 1.0, log))]

    def _title(self, own: _Product, term: str = "", names: Iterable[str] = ()) -> str:
        """As a formula writes it, in the order of the user's `term`."""
        written = term.split(":")
        named = dict(zip(own, names, strict=False))
        texts = []
        for at, log in dict.fromkeys(own):
            text, power = (
                f"log({self.factors[at].name})" if log else self.factors[at].name,
                own.count((at, log)),
            )
            text = text if power == 1 else f"I({text}**{power})"
            place = written.index(text) if text in written else len(written)
            texts.append((place, named.get((at, log), text) if self.factors[at].categorical else text))
        return ":".join(text for _, text in sorted(texts, key=lambda pair: pair[0])) or CONSTANT


def _implied(mixture: Mixture, products: Collection[_Product]) -> set[_Product]:
    """The products without a part that the model has times each part, and so has already as their sum."""
    parts = {(at, False) for at in mixture.parts}
    rests = {tuple(piece for piece in own if piece not in parts) for own in products}
    return {own for own in rests if all(tuple(sorted([*own, part])) in products for part in parts)}
