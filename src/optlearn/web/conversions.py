"""The API's routes for conversion tests."""

import functools
import io
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import Response
from pydantic import Field

from optlearn import explain
from optlearn.errors import InputError
from optlearn.explain.gallery import for_a_page
from optlearn.traffic import Imported, TrafficTest
from optlearn.web.answers import Json, download, page_of
from optlearn.web.bodies import Body, Cell, Levels, Whole
from optlearn.web.creating import Texts
from optlearn.web.limits import MAX_JSON, MAX_ROWS
from optlearn.web.looking import Limit, Offset
from optlearn.web.shelf import DrawingTest, JudgingTest, LoggingTest, shelf_of
from optlearn.web.uploads import uploads_of

router = APIRouter(prefix="/api/tests", tags=["Conversion tests"])


class Counts(Body):
    upload: str | None = None
    """The id of a sheet with date, variant, visitors and conversions."""
    text: str | None = Field(None, max_length=MAX_JSON)
    """Or the same as pasted cells."""
    rows: list[Levels] | None = Field(None, max_length=MAX_ROWS)
    """Or the same as objects."""
    as_of: str | None = None
    """The last day whose conversions are included."""
    dates: str | None = None
    """The order of a date's parts, such as dmy, where that is unclear."""
    repeats: Literal["sum", "last"] | None = None
    """What to do with two rows of one date and variant."""
    preview: bool = False

    def record(self, request: Request, test: TrafficTest) -> Imported:
        uploads = uploads_of(request)
        if [bool(self.upload), bool(self.text), bool(self.rows)].count(True) != 1:
            raise InputError("Give the counts in one way: as an uploaded file, pasted text or rows.")
        upload = uploads.add("pasted text", io.BytesIO(self.text.encode())) if self.text else self.upload
        reading = self.model_dump(include={"as_of", "dates", "repeats", "preview"})
        return test.record(uploads.path(upload) if upload else self.rows or [], **reading)


class NewTest(Counts):
    name: str
    variants: Texts | None = None
    """Default: each name in the counts joins."""
    objective: Literal["final", "cumulative"] = "final"
    outcome: Literal["conversions", "revenue"] = "conversions"
    control: str | None = None
    floor: float | None = None
    """The least share of each variant, from 0 to 1."""
    step: float | None = None
    """Every share is a multiple of this."""
    days: Whole | None = None
    """The longest that the test may run."""
    value: float | None = None
    """A conversion's worth."""
    cost_per_day: float | None = None


class Plan(Body):
    shares: dict[str, float] | None = None
    """Default: the recommended split."""
    day: Cell | None = None
    """Default: tomorrow."""


def _imported(request: Request, imported: Imported) -> dict[str, Any]:
    warnings = [uploads_of(request).without_folders(warning) for warning in imported.warnings]
    counts = (
        f"Rows: {imported.new:,} new, {len(imported.restated):,} restated, {imported.unchanged:,} unchanged."
    )
    return vars(imported) | {"warnings": warnings, "message": "\n".join([counts, *warnings])}


@router.post("", status_code=201)
def create(request: Request, body: NewTest) -> Json:
    """Start a conversion test, with its first counts if there are any."""
    place = shelf_of(request).place_for(body.name)
    test = TrafficTest(**body.model_dump(exclude={"name", *Counts.model_fields}))
    answer = _imported(request, body.record(request, test)) if body.upload or body.text or body.rows else {}
    if not body.preview:
        test.store(place)
    return Json({"name": body.name, **answer}, 200 if body.preview else 201)


@router.get("/{name}")
def status(test: JudgingTest) -> Json:
    """Tomorrow's `shares`, the estimates, and the `action`: ship or continue."""
    return Json(test.status().to_dict())


@router.post("/{name}/counts")
def record(request: Request, test: LoggingTest, body: Counts) -> Json:
    """Import counts. A row replaces the earlier one of its date and variant, so sending it again is harmless."""
    return Json(_imported(request, body.record(request, test)))


@router.post("/{name}/plan")
def plan(test: JudgingTest, body: Plan) -> Json:
    """Record the split that will be in force, for later traffic to be checked against."""
    shares = test.plan(body.shares, day=body.day)  # type: ignore[arg-type]
    return Json({"shares": shares, "message": "The split is recorded. Now set it in your testing tool."})


@router.get("/{name}/history")
def history(test: LoggingTest, offset: Offset = 0, limit: Limit = MAX_ROWS) -> Json:
    """Every import, restated row, plan and change."""
    return Json(page_of(test.history(), offset, limit))


@router.get("/{name}/picture")
def picture(test: DrawingTest) -> Json:
    """The test over time, as a Plotly `figure`."""
    return Json(for_a_page(explain.traffic(test)))


@router.get("/{name}/report.html")
def report(name: str, test: DrawingTest) -> Response:
    """Download the report."""
    return download(f"{name}.html", functools.partial(explain.report, test, title=name))
