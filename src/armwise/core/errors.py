"""What armwise raises when it refuses, and how it tells the user something without stopping."""

import warnings
from collections.abc import Iterable


class ArmwiseError(Exception):
    """A refusal. Its message names the place, the cause and the way out."""


class ArmwiseWarning(UserWarning):
    """Something the user should know about a call that went through."""


# Python shows a repeated warning once, but each call's note matters. The user's own filters come first.
warnings.filterwarnings("always", category=ArmwiseWarning, append=True)


def warn(message: str) -> None:
    """Tell the user something. The command line prints it as one plain line on standard error."""
    warnings.warn(message, ArmwiseWarning, stacklevel=3)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message: `"a", "b" and 3 more`."""
    values = list(values)
    shown = ", ".join(f'"{value}"' for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
