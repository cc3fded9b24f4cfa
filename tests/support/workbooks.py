"""Workbooks with merged cells. A range is (top, left, height, width), from 0."""

import zipfile

import openpyxl

_OASIS = "urn:oasis:names:tc:opendocument:xmlns"


def save_xlsx(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for top, left, height, width in merged:
        book.active.merge_cells(None, top + 1, left + 1, top + height, left + width)
    book.save(path)
    return path


def save_ods(path, rows, merged=()):
    """A number in place of a row stands for so many empty rows."""
    spans = {(top, left): (height, width) for top, left, height, width in merged}

    def cell(value, height=1, width=1):
        start = (
            f'<table:table-cell table:number-rows-spanned="{height}" table:number-columns-spanned="{width}"'
        )
        if value is None:
            return "<table:table-cell/>"
        if isinstance(value, str):
            return f'{start} office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'{start} office:value-type="float" office:value="{value}"/>'

    def line(top, row):
        repeats, row = (row, [None]) if isinstance(row, int) else (1, row)
        cells = "".join(cell(value, *spans.get((top, left), ())) for left, value in enumerate(row))
        return f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'

    spaces = " ".join(f'xmlns:{name}="{_OASIS}:{name}:1.0"' for name in ("office", "table", "text"))
    lines = "".join(line(top, row) for top, row in enumerate(rows))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f'<manifest xmlns="{_OASIS}:manifest:1.0"/>')
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><office:body><office:spreadsheet><table:table table:name="S">'
            f"{lines}</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    return path
