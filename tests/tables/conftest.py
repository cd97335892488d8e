import itertools

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from optlearn.tables import Hints, read_book, understand


@pytest.fixture
def read(tmp_path):
    """Understand text, bytes or a DataFrame as if it were a file."""

    def read(content, outcome="yield", **hints):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False)
        path = tmp_path / "sheet.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return understand(read_book(path), outcome, Hints(**hints))

    return read


@pytest.fixture
def workbook(tmp_path):
    """Save rows as a workbook, with a sheet for each keyword."""

    def save(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return path

    return save


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def screen(rng):
    """A measured full grid, whose headings give no hint of their roles."""
    grid = itertools.product(["red", "green", "blue", "pink"], ["oak", "elm", "ash"], [10, 20, 40])
    frame = pd.DataFrame(grid, columns=["alpha", "beta", "gamma"])
    return frame.assign(**{"yield": rng.uniform(0, 100, len(frame)).round(2)})
