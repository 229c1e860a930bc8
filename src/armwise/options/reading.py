"""The options of every command that reads a table."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Literal, TypedDict, cast

if TYPE_CHECKING:
    from armwise.options.types import CodesByColumn, ValuesByColumn


class Reading(TypedDict, total=False):
    """`ReadsTables` as the reader's keywords."""

    encoding: str | None
    where: ValuesByColumn | None
    missing: CodesByColumn | None
    decimal: str | None
    worksheet: str | None
    # The --decimal of an experiment's first table: the default, unless this file shows otherwise.
    usual_decimal: str | None


@dataclass(frozen=True, kw_only=True)
class ReadsTables:
    """Reading tables"""

    encoding: str | None = None
    """The text encoding, if it is not UTF-8: cp1252, say."""
    where: ValuesByColumn | None = None
    """COLUMN=VALUE: use only the rows with this value. May be repeated."""
    missing: CodesByColumn | None = None
    """COLUMN=CODE,CODE: codes that mean no value. May be repeated."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for numbers such as 1,234 that could be read either way."""
    worksheet: str | None = None
    """The worksheet to read, where a workbook has several that fit."""

    @property
    def reading(self) -> Reading:
        return cast(Reading, {field.name: getattr(self, field.name) for field in fields(ReadsTables)})
