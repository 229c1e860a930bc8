"""What Python callers may give for an option."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

File: TypeAlias = str | PathLike[str]
Source: TypeAlias = File | pd.DataFrame | Mapping[str, Any]
Sources: TypeAlias = Source | Sequence[Source]
# On a command line these are split at commas.
Names: TypeAlias = str | Sequence[str]
NamesOrSource: TypeAlias = Sequence[object] | Source
# These are not: each is one value, and the option is repeated for more.
Texts: TypeAlias = str | Sequence[str]
# One value that may begin with a minus sign, such as a formula.
Text: TypeAlias = str
Label: TypeAlias = object
Interval: TypeAlias = str | Sequence[float]
NumberOrWord: TypeAlias = float | str
Pairs: TypeAlias = Mapping[Any, Any]
PairsOrWord: TypeAlias = Pairs | str
Sizes: TypeAlias = int | Sequence[int]
ValuesByColumn: TypeAlias = Mapping[str, Any]
CodesByColumn: TypeAlias = Mapping[str, Any]
Objectives: TypeAlias = str | Sequence[str] | Mapping[str, str | float]
