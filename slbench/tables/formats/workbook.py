"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections import defaultdict
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from slbench.errors import InputError, one_line
from slbench.tables import limits
from slbench.tables.cells import spelt
from slbench.tables.formats import ReadOptions
from slbench.tables.formats.grid import TOP_ROWS, Grid, find_header, table_in
from slbench.wording import shown

Range = tuple[tuple[int, int], tuple[int, int]]

_BYTES_PER_CELL = 32  # calamine holds every cell between a sheet's corners, filled or not
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)([0-9]+)"[^>]*(?<!/)><(?!/)')
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_FILLED = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    """The table on the largest visible sheet."""
    limits.check_bytes(path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    is_ods, merged_in_ods = path.suffix.lower() == ".ods", {}
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_growth(sum(member.file_size for member in archive.infolist()), options.room)
            _scan_xlsx(archive, options.room)
            if is_ods:
                merged_in_ods = _scan_ods(archive, options.room)
    try:
        workbook = CalamineWorkbook.from_path(path)
    except CalamineError as error:  # Many programs export text or HTML under the name .xls.
        raise InputError(
            f"It does not open as a workbook ({shown(one_line(error), 60)}). Save it again as xlsx or CSV."
        ) from None
    with workbook:
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=not is_ods)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return pd.DataFrame()
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    limits.check_shape(sheet.height, sheet.width)
    limits.check_growth(_BYTES_PER_CELL * sheet.height * sheet.width, options.room)
    notes = (
        [f'Read the sheet "{shown(sheet.name)}", the largest of {len(sheets)}.'] if len(sheets) > 1 else []
    )
    rows = sheet.to_python(skip_empty_area=False)
    if options.version >= 2:
        _fill(rows, merged_in_ods.get(sheet.name, []) if is_ods else sheet.merged_cell_ranges, options)
    return table_in(Grid(map(_spelt, rows)), notes, options)


def _spelt(row: list) -> list[str]:
    if row.count("") == len(row):
        return row
    return [spelt(cell.total_seconds() if isinstance(cell, timedelta) else cell) for cell in row]


def _check_corner(rows: int, columns: int, room: float) -> None:
    """One stray cell can make a sheet too large for any memory, and calamine would end the process."""
    if rows * columns > min(room / _BYTES_PER_CELL, limits.MAX_CELLS):
        raise InputError(
            f"A sheet has cells as far as row {rows:,} and column {columns:,}, which is over the "
            "limit for its size. Delete the stray cells, or copy the table to a new workbook."
        )


def _scan_xlsx(archive: zipfile.ZipFile, room: float) -> None:
    for name in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
        column, row = b"A", 1
        with archive.open(name) as sheet:
            while block := sheet.read(2**22):
                if found := _FILLED_CELL.findall(block):
                    column = max({column, *(cell[0] for cell in found)}, key=lambda name: (len(name), name))
                    row = int(found[-1][1])
        _check_corner(row, sum((letter - 64) * 26**place for place, letter in enumerate(column[::-1])), room)


def _scan_ods(archive: zipfile.ZipFile, room: float) -> dict[str, list[Range]]:
    """Each sheet's merged ranges, which calamine gives for Excel's formats alone."""

    def number(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    merged, name, top, widest = defaultdict(list), "", 0, 0
    with archive.open("content.xml") as content:
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_ODS}table":
                name, top, widest = element.get(f"{_ODS}name", ""), 0, 0
            elif event == "end" and element.tag == f"{_ODS}table-row":
                left, repeats = 0, number(element, "rows-repeated")
                for cell in element:
                    height, width = number(cell, "rows-spanned"), number(cell, "columns-spanned")
                    if height * width > 1:
                        merged[name].append(((top, left), (top + height - 1, left + width - 1)))
                    left += number(cell, "columns-repeated")
                    if _ODS_FILLED in cell.attrib:
                        widest = max(widest, left)
                        _check_corner(top + repeats, widest, room)
                top += repeats
                element.clear()
    return merged


def _fill(rows: list[list], merged: list[Range], options: ReadOptions) -> None:
    """Gives each cell of a merged range its value. Titles, footnotes and headings of groups stay one cell wide."""
    ranges = []
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):
            is_title = right > left and rows[top].count("") == len(rows[top]) - 1
            if options.plain or not is_title:
                ranges.append((top, left, rows[top : bottom + 1], min(right + 1, len(rows[top]))))
    if not ranges:
        return
    for top, left, covered, _ in ranges:
        for row in covered:
            row[left] = rows[top][left]
    filled = [at for at, row in enumerate(rows) if row.count("") < len(row)][:TOP_ROWS]
    header = filled[0] if options.plain else find_header(filled, [_spelt(rows[at]) for at in filled])[0]
    for top, left, covered, end in ranges:
        if top > header or options.no_header:
            for row in covered:
                row[left:end] = [row[left]] * (end - left)
