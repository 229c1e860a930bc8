"""What every result can do: print itself, draw itself and write itself as a page."""

from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, ClassVar, Protocol

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Presenter(Protocol):
    """How results are shown. `armwise.report` supplies it, so that results need not import their drawing."""

    def text(self, result: "Result") -> str: ...

    def figure(self, result: "Result") -> "Figure": ...

    def html(self, result: "Result") -> str: ...

    def write(self, result: "Result", path: str | PathLike[str], overwrite: bool) -> None: ...


class Result:
    """A job's answer."""

    presenter: ClassVar[Presenter]

    def __repr__(self) -> str:
        return self.presenter.text(self)

    def plot(self) -> "Figure":
        """The result's main picture, as a matplotlib figure."""
        return self.presenter.figure(self)

    def report(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write one self-contained HTML page. Only an earlier report is replaced without `overwrite`."""
        self.presenter.write(self, path, overwrite)

    def _repr_html_(self) -> str:
        return self.presenter.html(self)


@dataclass(frozen=True)
class ColumnReading:
    """How one of the user's columns was understood."""

    name: str
    role: str
    reading: str
