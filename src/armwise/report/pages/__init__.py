"""Results as one self-contained HTML page, and as figures."""

from armwise.report.pages.html import check_page, main_figure, notebook_html, staged_page, write_page

__all__ = ["check_page", "main_figure", "notebook_html", "staged_page", "write_page"]
