"""A result's fields as JSON."""

from pathlib import PurePath
from typing import Any

import msgspec
import numpy as np
import pandas as pd


def json_text(result: object) -> str:
    """A frame becomes a list of row objects, and an undefined number null."""
    return msgspec.json.encode(result, enc_hook=_plain).decode()


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        names = [str(name) for name in value.columns]
        columns = (column.tolist() for _, column in value.items())
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, pd.Series):
        return value.to_dict()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, PurePath):
        return str(value)
    if value is pd.NA or value is pd.NaT:
        return None
    raise TypeError(f"{type(value).__name__} has no JSON form")
