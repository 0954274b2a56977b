"""What helps an analyst to find their way: links, ranges in `check`, and suggestions."""

import datetime as dt

import openpyxl
import pytest

import xlnn
from tests.made_up import flats
from tests.support import sheet_text


def test_the_summary_leads_to_the_new_rows_and_to_the_rows_that_look_most_wrong(make_book):
    frame = flats().assign(Flat=[f"F-{number}" for number in range(200)])
    frame.loc[17, "Rent"] += 500
    path = make_book(V2=frame)

    xlnn.fit(path, target="Rent", model="linear")

    book = openpyxl.load_workbook(path)
    first, worst, *_ = (row for row in book["V2 summary"].iter_rows() if row[0].hyperlink)
    assert "10 new rows" in first[0].value
    assert first[0].hyperlink.location == "'V2 predictions'!A192"
    assert [cell.value for cell in worst[:2]] == [19, "F-17"]
    assert worst[0].hyperlink.location == "'V2'!D19"
    assert str(dt.date.today().year) in sheet_text(book, "V2 summary")
    assert book["V2 predictions"].freeze_panes == "F2"


def test_check_gives_each_columns_range_or_examples_and_no_empty_sentences():
    frame = flats()

    area, district, *_ = xlnn.check(frame).columns

    assert area.values == f"{frame['Area'].min():g} to {frame['Area'].max():g}"
    assert area.reason == ""
    assert all(name in district.values for name in ("North", "South", "West"))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("Rnet", "Rent"), ("Distrct", "District"), ("Age", None), ("Price", None), ("Discount", None)],
)
def test_only_a_near_miss_is_suggested(typed, meant):
    with pytest.raises(xlnn.OptionError) as refusal:
        xlnn.check(flats(), target=typed)

    assert (f"Did you mean '{meant}'" if meant else "Choose from") in str(refusal.value)
