"""Writing tables so that labels stay text, and files so that nothing of the user's is lost."""

import io
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.tables.columns.numerals import is_number

_FORMULA = re.compile(r"^'*[=+\-@]", re.MULTILINE)
_WORKSHEET_ROWS, _WORKSHEET_COLUMNS = 1_048_575, 16_384


def csv_text(frame: pd.DataFrame, separator: str = ",") -> str:
    """CSV in which a label that a spreadsheet would run has an apostrophe, which the reader takes off."""
    guarded = frame.copy(deep=False)
    for at, (_, column) in enumerate(frame.items()):
        if column.dtype.kind not in "fiub":
            cells = column.tolist()
            if _FORMULA.search("\n".join(map(str, cells))):
                guarded.isetitem(at, pd.array([_guard(cell) for cell in cells], dtype=object))
    return guarded.rename(columns=_guard).to_csv(index=False, sep=separator, lineterminator="\n")


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """A .csv, .tsv or .xlsx file's contents; the same frame always gives the same bytes."""
    if suffix.lower() == ".xlsx":
        return _workbook(frame)
    text = csv_text(frame, "\t" if suffix.lower() == ".tsv" else ",")
    # Excel reads anything beyond ASCII correctly only after a byte-order mark.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def write_table(frame: pd.DataFrame, path: str | PathLike[str], overwrite: bool = True) -> None:
    with staged(Path(path), table_bytes(frame, Path(path).suffix), overwrite):
        pass


def check_destination(path: Path, suffixes: Collection[str], inputs: Iterable[Any] = ()) -> None:
    """Refuse a file of the wrong kind, or one of the command's inputs, whatever --overwrite says."""
    files = [source for source in inputs if isinstance(source, str | PathLike)]
    with _writing(path):
        if path.exists() and any(Path(file).exists() and path.samefile(file) for file in files):
            raise ArmwiseError(
                f"{path} is an input of this command, and is never overwritten. Choose another name."
            )
        if not path.parent.is_dir():
            raise ArmwiseError(f"{path} cannot be written: there is no folder {path.parent}.")
    if path.suffix.lower() not in suffixes:
        raise ArmwiseError(f"{path} must end in {' or '.join(suffixes)}.")


@contextmanager
def staged(path: Path, contents: bytes, overwrite: bool) -> Iterator[None]:
    """Write beside `path` on entry and move into place on a clean exit, so it is whole or untouched.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".armwise-{secrets.token_hex(8)}.part")
    try:
        with _writing(path):
            if replacing := target.exists():
                _check_replaceable(path, contents, overwrite)
            draft.touch(0o600 if replacing else 0o666, exist_ok=False)
            draft.write_bytes(contents)
            if replacing:
                shutil.copymode(target, draft)
        yield
        with _writing(path):
            draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ArmwiseError(f"{path} cannot be written: {error.strerror}.") from None


def _check_replaceable(path: Path, contents: bytes, overwrite: bool) -> None:
    if not path.is_file():
        raise ArmwiseError(f"{path} is a folder or a device, not a file. Choose another name.")
    with path.open("rb") as file:
        present = file.read(len(contents) + 16)
    if present.startswith(b"SQLite format 3\0"):
        raise ArmwiseError(f"{path} is an experiment's file, and is never overwritten. Choose another name.")
    if present and present != contents and not overwrite:
        raise ArmwiseError(
            f"{path} already exists with other contents, and may be a filled sheet. It was not touched. "
            "Choose another name, or add --overwrite."
        )


def _guard(cell: Any) -> Any:
    runs = isinstance(cell, str) and len(cell) > 1 and _FORMULA.match(cell) and not is_number(cell)
    return f"'{cell}" if runs else cell


def _workbook(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    limits.check(len(frame), _WORKSHEET_ROWS, "rows for a worksheet", "Write a .csv file.")
    limits.check(frame.shape[1], _WORKSHEET_COLUMNS, "columns for a worksheet", "Write a .csv file.")
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet = book.add_worksheet()
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        for at, (name, column) in enumerate(frame.items()):
            sheet.write_string(0, at, str(name), bold)
            for row, (value, blank) in enumerate(zip(column.tolist(), column.isna(), strict=True), 1):
                if blank or value == "":
                    continue
                # The general `write` would turn some text into formulas and links.
                if isinstance(value, str):
                    sheet.write_string(row, at, value, text)
                else:
                    sheet.write(row, at, value)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return buffer.getvalue()
