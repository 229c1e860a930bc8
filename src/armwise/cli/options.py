"""Options that several commands share, and the spelling of lists and pairs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from armwise.cli.commands import _names, _pairs, _split_pair, split_list

if TYPE_CHECKING:
    from armwise.tables import Reading


Names = Annotated[list[str], Parameter(converter=_names, allow_leading_hyphen=True)]
Pairs = Annotated[
    dict[str, str], Parameter(converter=_pairs, accepts_keys=False, n_tokens=1, allow_repeating=True)
]


@Parameter(name="*", group="Reading tables")
@dataclass(frozen=True)
class ReadingOptions:
    """
    Parameters
    ----------
    encoding
        The text encoding, if it is not UTF-8: cp1252, say.
    where
        COLUMN=VALUE: use only the rows with this value. May be repeated.
    missing
        COLUMN=CODE,CODE: codes that mean no value. May be repeated.
    decimal
        The decimal mark, for numbers such as 1,234 that could be read either way.
    worksheet
        The worksheet to read, where a workbook has several that fit.
    """

    encoding: str | None = None
    where: list[str] | None = None
    missing: list[str] | None = None
    decimal: Literal[".", ","] | None = None
    worksheet: str | None = None

    def keywords(self) -> "Reading":
        where: dict[str, list[str]] = {}
        for name, value in (_split_pair(text, "COLUMN=VALUE") for text in self.where or ()):
            where.setdefault(name, []).append(value)
        missing: dict[str, list[str]] = {}
        for name, codes in (_split_pair(text, "COLUMN=CODE,CODE") for text in self.missing or ()):
            missing.setdefault(name, []).extend(split_list(codes))
        return {
            "encoding": self.encoding,
            "where": where,
            "missing": missing,
            "decimal": self.decimal,
            "worksheet": self.worksheet,
        }


READING = ReadingOptions()
