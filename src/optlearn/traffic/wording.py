"""A traffic test's advice in words."""

from optlearn.traffic.counts import Counts
from optlearn.traffic.delay import Maturity
from optlearn.traffic.events import Row
from optlearn.traffic.status import Status

NOTHING_YET = "There is nothing to compare yet: that takes a day with conversions and two or more variants."

_DELAYS = {
    "given": "the delay given",
    "learned": "how earlier days grew",
    "learned by variant": "how earlier days grew, which differs by variant",
}


def chance(probability: float) -> str:
    """A percentage that never claims certainty."""
    return ">99%" if probability > 0.995 else "<1%" if probability < 0.005 else f"{probability:.0%}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def restatement(old: Row, new: Row) -> str:
    """What changed in a row."""
    changes = [
        f"{name} {_figure(was)} to {_figure(now)}"
        for name, was, now in zip(Row._fields[2:], old[2:], new[2:], strict=True)
        if was != now
    ]
    return f"{new.variant} on {new.day} restated: {', '.join(changes)}"


def _figure(value: object) -> str:
    return "none" if value is None else f"{value:,.2f}" if isinstance(value, float) else f"{value:,}"


def reason(status: Status, days_left: int | None) -> str:
    """Why to ship or continue."""

    def amount(value: float | None) -> str:
        digits = 0 if not value or abs(value) >= 10 else 2 if status.unit == "money" else 1
        return f"{value:,.{digits}f}" + " conversions" * (status.unit != "money")

    if sum(one.active for one in status.variants) == 1:
        return f"Every variant but {status.best} has been stopped."
    leader = next(one for one in status.variants if one.variant == status.best)
    odds = f"{chance(leader.chance_best or 0)} chance of being best"
    if status.winner is not None:
        standing = f"The winner is {status.best} ({odds})."
    elif status.different:
        standing = f"The variants differ, but the leader, {status.best}, is not a proven winner ({odds})."
    else:
        standing = f"The leader is {status.best} ({odds}), but the variants have not been shown to differ."
    stakes = f"{amount(status.expected_loss)} less than the true best"
    if status.control not in (None, status.best):
        stakes = f"{amount(status.gain_over_control)} more than {status.control}, and {stakes}"
    if status.action == "continue":
        trade = (
            f"About {counted(status.more_days, 'more day')} of testing should win back "
            f"{amount(status.value_of_continuing)}, at a cost of {amount(status.cost_of_continuing)}."
        )
    elif status.more_days:
        trade = "More testing would win back too little to be worth it."
    else:
        trade = "The planned days are over." if days_left == 0 else "No time is left to use more results."
    caution = " First find out why the traffic did not follow the plan." * bool(status.mismatches)
    span = counted(status.lifetime, "day")
    return f"{standing} Shipped now, over {span} it is expected to earn {stakes}. {trade}{caution}"


def notes(status: Status, counts: Counts, maturity: Maturity, extra_dispersion: float) -> list[str]:
    """What else bears on the estimates."""
    said = []
    if (late := round(status.conversions_to_come)) > 0:
        said.append(
            f"Rates allow for about {counted(late, 'conversion')} still to come, judging by "
            f"{_DELAYS[maturity.source]}."
        )
    if extra_dispersion > 1:
        said.append(
            f"The gaps between variants vary {extra_dispersion:.1f} times as much from day to day as chance "
            "explains, so the intervals are wider. Bots, repeat visitors or a fading effect can do that."
        )
    for one, latest in zip(status.variants, counts.visitors[-1], strict=True):
        if one.visitors and one.share > 0.0005 and not latest:
            said.append(
                f"{one.variant} had no visitors on {counts.days[-1]}. If it has been withdrawn, stop it."
            )
    return said
