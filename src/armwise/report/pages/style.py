"""The look that every plot shares."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib.rcsetup
import matplotlib.style
from matplotlib.figure import Figure

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9", "#F0E442")
GREY = "#6B7280"
_SETTINGS: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "font.size": 10,
    "grid.color": "#E5E7EB",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "armwise",
    # A label such as "$5 off $20" is text, not a formula.
    "text.parse_math": False,
}


def styled() -> AbstractContextManager[None]:
    """Build and save figures inside this; the user's own matplotlib settings neither count nor change."""
    return matplotlib.style.context(_SETTINGS, after_reset=True)


def new_figure(width: float, height: float, rows: int = 1, columns: int = 1) -> tuple[Figure, Any]:
    """A figure of this size in inches, and its axes, without pyplot's global state."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns)
