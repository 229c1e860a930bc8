"""What every result can do: print itself, draw itself and write itself as a page."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """A job's answer. Drawing is imported on first use, so results stay cheap to make."""

    def __repr__(self) -> str:
        from armwise.report.text import render

        return render(self)

    def plot(self) -> "Figure":
        """The result's main picture, as a matplotlib figure."""
        from armwise.report.pages import main_figure

        return main_figure(self)

    def report(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write one self-contained HTML page. Only an earlier report is replaced without `overwrite`."""
        from armwise.report.pages import write_page

        write_page(self, path, overwrite)

    def _repr_html_(self) -> str:
        from armwise.report.pages import notebook_html

        return notebook_html(self)


@dataclass(frozen=True)
class ColumnReading:
    """How one of the user's columns was understood."""

    name: str
    role: str
    reading: str
