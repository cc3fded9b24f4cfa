"""Excel and OpenDocument workbooks."""

from datetime import timedelta
from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from slbench.data import limits
from slbench.data.cells import spelt
from slbench.data.formats import ReadOptions
from slbench.data.formats.grid import Grid, table_in
from slbench.data.wording import shown
from slbench.errors import InputError, one_line


def read_workbook(path: Path, options: ReadOptions) -> pd.DataFrame:
    """The table on the largest visible sheet."""
    limits.check_bytes(path.stat().st_size, limits.MAX_WORKBOOK_BYTES)
    try:
        workbook = CalamineWorkbook.from_path(path)
    except CalamineError as error:  # Many programs export text or HTML under the name .xls.
        raise InputError(
            f"It does not open as a workbook ({shown(one_line(error), 60)}). Save it again as xlsx or CSV."
        ) from None
    with workbook:
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return pd.DataFrame()
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    limits.check_shape(sheet.height, sheet.width)
    notes = [f'Read the sheet "{shown(sheet.name)}", the largest of {len(sheets)}.'] if sheets[1:] else []
    rows = sheet.to_python(skip_empty_area=False)
    return table_in(Grid([_spelt(cell) for cell in row] for row in rows), notes, options)


def _spelt(cell: object) -> str:
    return spelt(cell.total_seconds() if isinstance(cell, timedelta) else cell)
