"""From a page's contents to HTML. Everything of the user's passes through Jinja's escaping."""

import io
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import cache
from os import PathLike
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape
from matplotlib.figure import Figure

import armwise
from armwise.core.errors import ArmwiseError
from armwise.report.pages.layout import compose
from armwise.report.pages.style import styled
from armwise.report.terminal import harmless
from armwise.report.text.frame import cell, describe
from armwise.results.base import Result
from armwise.tables import check_destination, staged

_SIGNATURE = b'<meta name="generator" content="armwise'


def main_figure(result: Result) -> Figure:
    for section in compose(result).sections:
        if section.draw is not None:
            with styled():
                return section.draw()
    raise ArmwiseError("This result has nothing to draw yet. Print it to read what it says.")


def notebook_html(result: Result) -> str:
    return _html(result, whole=False)


def write_page(result: Result, path: str | PathLike[str], overwrite: bool) -> None:
    file = Path(path).expanduser()
    check_page(file, overwrite)
    with staged_page(result, file):
        pass


def check_page(path: Path, overwrite: bool, inputs: Iterable[object] = ()) -> None:
    """An earlier report can be made again, so it is the one file that is replaced without asking."""
    check_destination(path, (".html", ".htm"), inputs)
    if path.is_file() and not overwrite and _SIGNATURE not in path.read_bytes():
        raise ArmwiseError(
            f"{path} already exists and is not an armwise report. Choose another name, or add --overwrite."
        )


def staged_page(result: Result, path: Path) -> AbstractContextManager[None]:
    return staged(path, _html(result, whole=True).encode(), overwrite=True)


def _html(result: Result, whole: bool) -> str:
    page = compose(result)
    answer, _, rest = describe(result).partition("\n\n")
    html = _template().render(
        page=page, answer=answer, rest="" if page.sections else rest, whole=whole, version=armwise.__version__
    )
    return harmless(html)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(str(__package__), "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"svg": _svg, "prose": _prose, "cell": cell, "kind": _kind}
    return environment.get_template("page.html")


def _svg(draw: Callable[[], Figure]) -> Markup:
    text = io.StringIO()
    with styled(), warnings.catch_warnings():
        # The browser sets the text in its own fonts, so matplotlib's need not cover the user's script.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw().savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Inline SVG needs no prologue or namespaces, and the page's style sets its size.
    found = re.search(r'<svg[^>]*(viewBox="[^"]*")[^>]*>', text.getvalue())
    assert found is not None
    return Markup(f"<svg {found[1]}>{text.getvalue()[found.end() :]}")


def _prose(text: str) -> Markup:
    """With commands and options set as code, so that a line does not break after an option's dashes."""
    html = re.sub(r"(?<!\S)--[a-z][a-z-]*", r'<code class="option">\g<0></code>', str(escape(text)))
    return Markup(re.sub(r"(?<!\S)`([a-z][^`]*)`", r"<code>\1</code>", html))


def _kind(column: "pd.Series[float]") -> str:
    """A column's CSS class: figures, written out or not, line up on the right, and long text gets room."""
    cells = [cell(value) for value in column.tolist()]
    if all(re.fullmatch(r"(?:[-+–∞<>\d.,%e ]|to)*", text) for text in cells):
        return "number"
    return "long" if max(map(len, cells)) > 28 else "text"
