"""Cells that a workbook shows as 85% and stores as 0.85. They are read as shown, as they would be from a CSV file."""

import io
import re
import warnings
import zipfile
from decimal import Decimal
from typing import Any
from xml.etree import ElementTree

PERCENT = re.compile(r"-?(?:0|[1-9]\d{0,11})(?:\.(?:\d{1,2}|\d{4,12}))?%")
_BUILT_IN = {"9", "10"}  # the formats 0% and 0.00%


def percent_cells(data: bytes) -> dict[str, list[tuple[int, int]]]:
    """Each sheet's rows and columns, from 0, that are formatted so. Calamine does not tell formats."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/styles.xml" not in archive.namelist() or not _any_percent(archive.read("xl/styles.xml")):
            return {}
    import openpyxl  # far slower, so only for a workbook that needs it

    found = {}
    with warnings.catch_warnings(action="ignore"):  # of the features that it would drop on saving
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            found[sheet.title] = [
                (cell.row - 1, cell.column - 1)
                for row in sheet.iter_rows()
                for cell in row
                if cell.value is not None and _scales(cell.number_format)
            ]
    return found


def as_shown(cell: Any) -> Any:
    """Never with exactly three decimals, which could be taken for thousands."""
    if type(cell) not in (int, float):
        return cell
    return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{Decimal(f'{100 * cell:.12g}'):f}") + "%"


def _any_percent(styles: bytes) -> bool:
    root = ElementTree.fromstring(styles)
    own = {one.get("numFmtId") for one in root.iterfind("{*}numFmts/*") if _scales(one.get("formatCode", ""))}
    return any(one.get("numFmtId") in _BUILT_IN | own for one in root.iterfind("{*}cellXfs/*"))


def _scales(number_format: str) -> bool:
    """A percent sign that is quoted or escaped is only printed."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)
