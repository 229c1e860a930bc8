"""Writers for the formats that no installed library writes, each as small as a reader allows."""

import struct
import zipfile
from xml.sax.saxutils import escape


def write_ods(path, rows, attributes=None):
    """`attributes` gives the XML attributes of the cells that hold certain values."""

    def cell(value):
        if value in (attributes or {}):
            return f"<table:table-cell {attributes[value]}/>"
        if isinstance(value, str):
            text = f"<text:p>{escape(value)}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:spreadsheet><table:table table:name="Sheet1">{body}</table:table></office:spreadsheet>',
        )
    return path


def write_xlsb(path, rows):
    """The records of Microsoft's Excel Binary File Format that one worksheet of text and numbers needs."""

    def varint(number):
        return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)

    def record(kind, data=b""):
        return varint(kind) + varint(len(data)) + data

    def wide(text):
        return struct.pack("<I", len(data := text.encode("utf-16-le")) // 2) + data

    def cell(at, value):
        place = struct.pack("<II", at, 0)
        return (
            record(6, place + wide(value))
            if isinstance(value, str)
            else record(5, place + struct.pack("<d", value))
        )

    cells = b"".join(
        record(0, struct.pack("<I", number) + bytes(13))
        + b"".join(cell(at, value) for at, value in enumerate(row) if value is not None)
        for number, row in enumerate(rows)
    )
    extent = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1))
    sheet = record(156, struct.pack("<II", 0, 1) + wide("rId1") + wide("Sheet1"))
    links = '<Relationships><Relationship Id="rId1" Type="{}" Target="{}"/></Relationships>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("_rels/.rels", links.format(kind + "officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/workbook.bin", record(131) + sheet + record(144) + record(132))
        archive.writestr(
            "xl/_rels/workbook.bin.rels", links.format(kind + "worksheet", "worksheets/sheet1.bin")
        )
        archive.writestr(
            "xl/worksheets/sheet1.bin", record(129) + extent + record(145) + cells + record(146) + record(130)
        )
