"""Marking, in a workbook's XML, the cells that calamine would misread.

It reports neither number formats nor formulas, and holds a worksheet as one dense rectangle.
"""

import io
import re
import zipfile
from collections.abc import Callable
from xml.etree import ElementTree

from armwise.core.errors import ArmwiseError

# The marks are characters for private use, or spaces, that no one types.
PERCENT, UNCALCULATED, COVERED = "\ue0a0", "\ue0a1", "\u2008\u2006\u2008"
_BUILT_IN_PERCENT_FORMATS = {"9", "10"}
# A worksheet may span this many more cells than its XML has bytes.
_SPARE_CELLS = 2_000_000
_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)(?<!/)>(.*?)</c>', re.DOTALL)
_FORMULA = re.compile(rb'<c (r="\w+")([^>]*)><f[ >/][^<]*(?:</f>)?(?:<v>([^<]*)</v>|<v ?/>)?</c>')
_ODS_CELL = re.compile(rb"<table:table-cell( [^>]*)(?:/>|(?<!/)>(.*?)</table:table-cell>)", re.DOTALL)
_ODS_SPACES = rb"(?:<text:p>(?:\s|<text:s[^>]*/>)*</text:p>|<text:p/>)"
_ODS_ODD = re.compile(rb'"percentage"|table:formula=|<text:p>(?:\s|<text:s[^>]*/>)*</text:p>')


def marked(contents: bytes, source: str) -> bytes:
    """The workbook with its doubtful cells turned into marked text; the same bytes if it has none."""
    if not zipfile.is_zipfile(io.BytesIO(contents)):
        return contents
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        names = archive.namelist()

        def read(name: str) -> bytes:
            xml = archive.read(name) if name in names else b""
            return xml.replace(b"<x:", b"<").replace(b"</x:", b"</") if b"<x:" in xml[:200] else xml

        changed = {}
        for name in names:
            if name == "content.xml" or re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                xml = read(name)
                new = _marked_ods(xml) if name == "content.xml" else _marked_xlsx(xml, read, source)
                if new != xml:
                    changed[name] = new
        if not changed:
            return contents
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy:
            for name in names:
                copy.writestr(name, changed.get(name) or archive.read(name))
    return buffer.getvalue()


def _marked_xlsx(xml: bytes, read: Callable[[str], bytes], source: str) -> bytes:
    if _may_be_sparse(xml):
        xml = _without_blank_cells(xml, read("xl/sharedStrings.xml"), source)
    if b"<f>" in xml or b"<f " in xml:
        # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate them on opening.
        asks = re.search(rb'fullCalcOnLoad="(1|true)"', read("xl/workbook.xml"))
        zeros = bool(asks) and all(value in (b"", b"0") for _, _, value in _FORMULA.findall(xml))

        def formula(cell: re.Match[bytes]) -> bytes:
            calculated = not zeros and (cell[3] or b't="str"' in cell[2])
            return cell[0] if calculated else _xlsx_text(cell[1], UNCALCULATED.encode())

        xml = _FORMULA.sub(formula, xml)
    if styles := _percent_styles(read("xl/styles.xml")):
        number = rb'<c (r="\w+")(?: t="n")? s="(?:%b)"(?: t="n")?>(?:<f[^<]*(?:</f>)?)?<v>([^<]+)</v></c>'
        xml = re.sub(number % b"|".join(styles), _xlsx_text(rb"\1", PERCENT.encode() + rb"\2"), xml)
    return xml


def _xlsx_text(place: bytes, text: bytes) -> bytes:
    return b'<c %b t="str"><v>%b</v></c>' % (place, text)


def _percent_styles(xml: bytes) -> list[bytes]:
    if not xml:
        return []
    styles = ElementTree.fromstring(xml)
    formats = _BUILT_IN_PERCENT_FORMATS | {
        form.get("numFmtId")
        for form in styles.iterfind("{*}numFmts/{*}numFmt")
        # A quoted or escaped sign is only shown, and does not scale the number.
        if "%" in re.sub(r'"[^"]*"|[\\_].', "", form.get("formatCode", ""))
    }
    used = styles.iterfind("{*}cellXfs/{*}xf")
    return [b"%d" % at for at, style in enumerate(used) if style.get("numFmtId") in formats]


def _may_be_sparse(xml: bytes) -> bool:
    last = re.match(rb'<row [^>]*?r="(\d+)"', xml[xml.rfind(b"<row ") :])
    rows, room = int(last[1]) if last else 0, len(xml) + _SPARE_CELLS
    return any(
        rows * columns > room and re.search(rb'<c r="[A-Z]{%d}' % letters, xml)
        for letters, columns in ((1, 26), (2, 702), (3, 16_384))
    )


def _without_blank_cells(xml: bytes, strings: bytes, source: str) -> bytes:
    """Drop cells that hold only spaces, and refuse a worksheet that a stray value still makes vast."""

    def is_blank(markup: bytes) -> bool:
        return b"<f" not in markup and not re.sub(rb"<[^>]*>", b"", markup).decode().strip()

    shared = re.findall(rb"<si/>|<si>.*?</si>", strings, re.DOTALL)
    blank = {b"<v>%d</v>" % at for at, markup in enumerate(shared) if is_blank(markup)}
    xml = _CELL.sub(
        lambda cell: b"" if is_blank(cell[4]) or (b't="s"' in cell[3] and cell[4] in blank) else cell[0], xml
    )
    if cells := [(letters.decode(), int(row)) for letters, row, _, _ in _CELL.findall(xml)]:
        right, bottom = (
            max((letters for letters, _ in cells), key=lambda text: (len(text), text)),
            cells[-1][1],
        )
        columns = sum((ord(letter) - 64) * 26**place for place, letter in enumerate(reversed(right)))
        if columns * bottom > len(xml) + 5 * _SPARE_CELLS:
            raise ArmwiseError(
                f"{source} has a worksheet whose few cells reach column {right} and row {bottom:,}. "
                "Delete the stray cells far from the table."
            )
    return xml


def _marked_ods(xml: bytes) -> bytes:
    def text(attributes: bytes, mark: bytes) -> bytes:
        repeats = b"".join(re.findall(rb' table:number-columns-repeated="\d+"', attributes))
        content = b' office:value-type="string" office:string-value="%b"' % mark if mark else b""
        return b"<table:table-cell%b%b/>" % (repeats, content)

    def cell(found: re.Match[bytes]) -> bytes:
        attributes, inside = found[1], found[2] or b""
        if b'"percentage"' in attributes and (value := re.search(rb'office:value="([^"]*)"', attributes)):
            return text(attributes, PERCENT.encode() + value[1])
        if b"table:formula=" in attributes and b"value-type" not in attributes and not inside:
            return text(attributes, UNCALCULATED.encode())
        blank = b"value=" not in attributes and re.fullmatch(_ODS_SPACES, inside)
        return text(attributes, b"") if blank else found[0]

    if _ODS_ODD.search(xml):
        xml = _ODS_CELL.sub(cell, xml)
    if re.search(rb'number-rows-spanned="(?!1")', xml):
        covered = rb"<table:covered-table-cell([^>]*)/>"
        xml = re.sub(covered, lambda found: text(found[1], COVERED.encode()), xml)
    return xml
