"""Results as people read them: terminal text, plots and HTML pages."""

from os import PathLike
from typing import TYPE_CHECKING

from armwise.results.base import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class _Reports:
    """Every result's `Presenter`. Text and drawing are slow to import, so they load on first use."""

    def text(self, result: Result) -> str:
        from armwise.report.text import render

        return render(result)

    def figure(self, result: Result) -> "Figure":
        from armwise.report.pages import main_figure

        return main_figure(result)

    def html(self, result: Result) -> str:
        from armwise.report.pages import notebook_html

        return notebook_html(result)

    def write(self, result: Result, path: str | PathLike[str], overwrite: bool) -> None:
        from armwise.report.pages import write_page

        write_page(result, path, overwrite)


Result.presenter = _Reports()
