"""From the results in a sheet to a new study's."""

import dataclasses
from typing import Any

from optlearn.study import Study
from optlearn.study.sheets import Row
from optlearn.study.typed import fate_in
from optlearn.tables import Table


def take_results(study: Study, table: Table) -> Table:
    """Take in the table's results, and its runs that were lost or infeasible, which are then no longer skipped."""
    sheet, column, source = table.layout.sheet, table.layout.outcomes[0], table.book.path.name
    if len(table.results):
        study.record_many(table.recordable(), source=source)
    place = {row: index for index, row in enumerate(table.rows.tolist())} if table.skipped else {}
    fates = {
        one.row: fate
        for one in table.skipped
        if one.row in place and (fate := fate_in(sheet.texts(one.row - 1)[column])) in ("lost", "infeasible")
    }
    if not fates:
        return table
    settings: list[Any] = table.candidates.iloc[[place[row] for row in fates]].to_dict("records")
    rows = zip(fates.items(), settings, strict=True)
    study.record_rows([Row(f"Row {row}", None, own, fate=fate) for (row, fate), own in rows], source)
    return dataclasses.replace(table, skipped=[one for one in table.skipped if one.row not in fates])
