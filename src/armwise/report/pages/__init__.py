"""Results as one self-contained HTML page, and as figures."""

from armwise.report.pages.html import main_figure, notebook_html, staged_page, write_page

__all__ = ["main_figure", "notebook_html", "staged_page", "write_page"]
