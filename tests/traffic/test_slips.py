"""Imports that would otherwise give wrong totals."""

import pandas as pd
import pytest

import optlearn as ol

pytestmark = pytest.mark.filterwarnings("ignore::optlearn.DataWarning")


def export(days, late=0, names="AB"):
    rows = [
        (day, name, 100 * day + i, 5 + late) for day in range(1, days + 1) for i, name in enumerate(names)
    ]
    return pd.DataFrame(rows, columns=["date", "variant", "visitors", "conversions"])


def test_an_old_export_rolls_nothing_back():
    test = ol.TrafficTest()
    for table in export(3), export(5, late=2):
        test.record(table)
    assert test.record(export(3)).outdated == 6
    assert len(test.record(export(3, late=1)).restated) == 6


def test_a_renamed_variant_is_not_counted_twice():
    test = ol.TrafficTest()
    test.record(export(3))
    with pytest.raises(ol.InputError, match="'C' has the very visitors of 'B'"):
        test.record(export(4, names="AC"))


def test_rows_for_all_devices_are_not_added_to_their_parts():
    test, parts = ol.TrafficTest(), [export(2).assign(device=device) for device in ("mobile", "desktop")]
    test.record(
        pd.concat([*parts, export(2).assign(device="All", visitors=lambda t: 2 * t.visitors)]), repeats="sum"
    )
    assert test.daily().visitors.sum() == 2 * export(2).visitors.sum()


def test_a_mistyped_date_and_a_part_of_the_traffic_are_flagged():
    test = ol.TrafficTest()
    test.record(export(2))
    warnings = " ".join(test.record(export(2).replace({"date": {2: 367}, "visitors": {100: 40}})).warnings)
    assert "between 2 and 367" in warnings
    assert "Visitors fell" in warnings
