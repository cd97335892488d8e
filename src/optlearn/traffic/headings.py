"""Finding the columns of an analytics export by their usual names."""

from collections.abc import Mapping

from optlearn.errors import InputError, did_you_mean
from optlearn.tables import Book, Sheet
from optlearn.tables.layout import Layout, find_header, locate
from optlearn.tables.names import find_column, fold, mentions, without_unit

# The first name of each role wins over the others.
USUAL_NAMES = {
    "date": "date, day, visit date, event date, cohort date, report date, dt, ds, timestamp, week",
    "variant": "variant, variation, arm, group, treatment, bucket, version, variant name, variation name, "
    "variant id, variation id, test group, experiment group, headline",
    "visitors": "visitors, users, sessions, visits, impressions, views, exposures, unique visitors, "
    "unique users, total users, pageviews, recipients, trials, n",
    "conversions": "conversions, orders, purchases, clicks, signups, transactions, converted, successes, "
    "unique conversions, key events, goals",
    "revenue": "revenue, sales, total revenue, purchase revenue",
    "planned": "planned, planned share, planned split",
}
REQUIRED = ("date", "variant", "visitors", "conversions")


def locate_counts(
    book: Book, named: Mapping[str, str], sheet: str | None, decimal: str | None
) -> tuple[Layout, dict[str, int]]:
    """The table, and the position of each role's column. `named` overrides the usual names."""
    for role in named.keys() - USUAL_NAMES.keys():
        raise InputError(f"columns has the key {role!r}. {did_you_mean(role, USUAL_NAMES)}")
    wanted = [named["visitors"]] if "visitors" in named else USUAL_NAMES["visitors"].split(", ")
    anchor = next((name for name in wanted if any(_heads(one, name) for one in book.sheets)), None)
    if anchor is None and "visitors" not in named and any(one.filled.any() for one in book.sheets):
        raise _missing("visitors")
    layout = locate(book, anchor or wanted[0], sheet, decimal)
    positions = {role: find_column(name, layout.headings) for role, name in named.items()}
    for role in USUAL_NAMES:
        if (
            role not in positions
            and (found := _usual(role, layout.headings, set(positions.values()))) is not None
        ):
            positions[role] = found
        if role in REQUIRED and role not in positions:
            raise _missing(role)
    if len(set(positions.values())) < len(positions):
        raise InputError("One column was named for two roles. Give each its own.")
    return layout, positions


def _heads(sheet: Sheet, name: str) -> bool:
    """A title may name the visitors too, but has no other headings beside it."""
    header = find_header(sheet, name)
    return header is not None and sheet.filled[header].sum() > 1


def _usual(role: str, headings: list[str], taken: set[int]) -> int | None:
    free = ["" if i in taken else heading for i, heading in enumerate(headings)]
    names = USUAL_NAMES[role].split(", ")
    if mentions(names[0], free):
        return find_column(names[0], free)
    keys = set(map(fold, names))
    found = [i for i, heading in enumerate(free) if fold(without_unit(heading).replace("-", "")) in keys]
    if len(found) > 1 and role in REQUIRED:
        either = " or ".join(repr(headings[i]) for i in found)
        raise InputError(f"The {role} could be {either}. Choose with --{role} COLUMN.")
    return found[0] if len(found) == 1 else None


def _missing(role: str) -> InputError:
    return InputError(
        f"No column is headed {role!r} or the like. Name it with --{role} COLUMN. "
        "The table needs a row for each date and variant, with its visitors and conversions."
    )
