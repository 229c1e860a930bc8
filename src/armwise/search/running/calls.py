"""One call of the user's function, and what its answer means."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from armwise.core.errors import ArmwiseError, listing
from armwise.core.outcomes import Outcome
from armwise.search.running.command import ProgramFailed
from armwise.tables import as_text, find_name, match_labels

LONGEST_MESSAGE = 500
_WORDS = {"true": 1.0, "false": 0.0, "failed": math.nan, "": math.nan}


@dataclass(frozen=True)
class Answer:
    """A value for each outcome and then each covariate. A run with a `failure` has none."""

    run: int
    values: tuple[float, ...]
    failure: str | None = None
    error: Exception | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        """Many exceptions cannot cross between processes, so only the message does."""
        return Answer, (self.run, self.values, self.failure)


@dataclass(frozen=True, eq=False)  # Dask hashes what it calls.
class Caller:
    measure: Callable[[dict[str, Any]], object]
    outcomes: tuple[Outcome, ...]
    """The search's, and then its covariates."""

    def __call__(self, run: int, row: dict[str, Any]) -> Answer:
        try:
            return Answer(run, self._read(self.measure(row)))
        except Exception as error:
            ours = isinstance(error, ProgramFailed | _Unreadable)
            message = str(error) if ours else f"{type(error).__name__}: {error}".removesuffix(": ")
            return Answer(run, (math.nan,) * len(self.outcomes), message[:LONGEST_MESSAGE], error)

    def _read(self, result: object) -> tuple[float, ...]:
        names = [outcome.name for outcome in self.outcomes]
        if hasattr(result, "to_dict"):  # A pandas Series.
            result = result.to_dict()
        given = {names[0]: result}
        if isinstance(result, Mapping):
            given = {find_name(str(key), names) or str(key): value for key, value in result.items()}
        values = tuple(_number(given.get(outcome.name), outcome) for outcome in self.outcomes)
        aims = [place for place, outcome in enumerate(self.outcomes) if outcome.role == "objective"]
        if all(math.isnan(values[place]) for place in aims):
            raise _Unreadable(
                f"the result, {result!r:.100}, has no value for {listing(names[at] for at in aims)}"
            )
        return values


class _Unreadable(Exception):
    pass


def _number(value: Any, outcome: Outcome) -> float:
    if value is None or (outcome.missing and match_labels([as_text(value)], outcome.missing)[0] >= 0):
        return math.nan
    if outcome.event is not None and not isinstance(value, bool | np.bool_):
        labels = [label for label in (outcome.event, outcome.other) if label is not None]
        if (found := match_labels([as_text(value)], labels)[0]) >= 0:
            return float(found == 0)
        if outcome.other is None and as_text(value).casefold() not in _WORDS:
            return 0.0
    try:
        plain = _WORDS.get(value.strip().casefold(), value) if isinstance(value, str) else value
        # Single precision is widened through its digits, or 0.1 would arrive as 0.10000000149.
        number = float(
            str(plain) if isinstance(plain, np.float32) else plain.item() if hasattr(plain, "item") else plain
        )
    except (TypeError, ValueError, OverflowError):
        raise _Unreadable(f'{value!r:.100} is not a number for "{outcome.name}"') from None
    return number if math.isfinite(number) else math.nan


def check_possible(answer: Answer, outcomes: tuple[Outcome, ...]) -> None:
    """A value outside what was declared would void the guarantee, and calling it a failure would hide it."""
    for value, outcome in zip(answer.values, outcomes, strict=True):
        if (
            outcome.declared
            and outcome.bounds
            and value not in outcome.bounds
            and outcome.impossible(np.array([value]))[0]
        ):
            low, high = outcome.bounds
            allowed = "0 or 1" if outcome.binary else f"from {low:g} to {high:g}"
            raise ArmwiseError(
                f'Run {answer.run} gave {value:.12g} for "{outcome.name}", which must be {allowed}. Fix the '
                "measurement, or declare its real limits with `amend --range LO,HI`; then run again. The "
                "other results are stored."
            )
