"""Results as one HTML page, and as figures. Importing a `*_page` module registers its layout."""

from armwise.report.pages import (  # noqa: F401
    comparison_page,
    design_page,
    findings_page,
    fit_page,
    search_page,
    simulation_page,
    study_page,
)
from armwise.report.pages.html import check_page, main_figure, notebook_html, staged_page, write_page

__all__ = ["check_page", "main_figure", "notebook_html", "staged_page", "write_page"]
