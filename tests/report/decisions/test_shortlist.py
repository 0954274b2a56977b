"""From predictions to a decision: whom to act on, at which cut-off, and with which model."""

import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up import flats, orders, seeds, trials
from tests.support import labelled_row, sheet_frame, sheet_text, workbook


def test_top_lists_the_likeliest_rows_to_predict():
    frame = orders(new=60)
    frame.insert(0, "Order", [f"A-{number}" for number in range(300)])
    book = workbook(V2=frame)

    scored = xlnn.fit(book, top=7).predictions

    top = sheet_frame(book, "V2 top")
    best = scored[scored["Basis"] == "new"].nlargest(7, "P(Yes)")
    for header in ("Row", "Order", "P(Yes)", "Main reasons"):
        assert top[header].tolist() == best[header].tolist()


def test_rank_by_takes_inputs_ranges_and_computed_columns_and_every_row_if_none_is_new():
    book = workbook(V2=flats(new=0))

    scored = xlnn.fit(book, top=5, rank_by="Floor / Area", apply={"Floor": "prediction - 50"})
    by_range = xlnn.predict(book, sheet="V2", top=3, rank_by="Rent - High")

    each = (scored.predictions["Predicted Rent"] - 50) / scored.predictions["Area"]
    assert "V2 top" in scored.sheets
    assert len(each) == 200
    top = sheet_frame(book, "V2 top")
    excess = (by_range["Rent"] - by_range["High"]).nlargest(3)
    assert top["Row"].tolist() == by_range["Row"][excess.index].tolist()
    assert top["Rent - High"].tolist() == pytest.approx(excess.tolist())


@pytest.mark.parametrize(
    ("frame", "options", "said"),
    [
        (orders(), {"top": 5, "rank_by": "P(Maybe)"}, "rank-by"),
        (orders(), {"top": 5, "rank_by": "__import__('os')"}, "rank-by"),
        (orders(), {"top": 0}, "top"),
        (seeds(), {"top": 5}, r'--rank-by "P\(Kind A\)"'),
        (flats(), {"cutoff": 0.3}, "two classes"),
        (orders(), {"cutoff": 1.5}, "cutoff"),
    ],
)
def test_a_bad_ranking_or_cut_off_leaves_the_workbook_alone(frame, options, said):
    book = workbook(V2=frame)

    with pytest.raises(xlnn.XlnnError, match=said):
        xlnn.fit(book, **options)

    assert book.sheetnames == ["V2"]


def flags_from(scored):
    """The cut-offs that would give these flags lie in this interval."""
    flagged = scored["Predicted Late"] == "Yes"
    return pd.Interval(scored["P(Yes)"][~flagged].max(), scored["P(Yes)"][flagged].min())


def test_the_cutoff_option_is_stored_and_predict_can_give_its_own():
    book = workbook(V2=orders())

    result = xlnn.fit(book, cutoff=0.2)

    held = result.predictions.query("Basis == 'held out'")
    assert result.metrics["accuracy"] == (held["Late"] == held["Predicted Late"]).mean()
    assert 0.2 in flags_from(result.predictions)
    assert 0.2 in flags_from(xlnn.predict(book, sheet="V2"))
    assert 0.8 in flags_from(xlnn.predict(book, sheet="V2", cutoff="80%"))


def test_the_gains_are_those_of_the_held_out_rows():
    book = workbook(V2=orders(rows=400, new=0, shift=-1))

    scored = xlnn.fit(book).predictions

    late = scored["Late"] == "Yes"
    found = late[scored["P(Yes)"].nlargest(40).index].sum() / late.sum()
    assert labelled_row(book["V2 summary"], "The likeliest 10%")[2].value == pytest.approx(found)
    assert f"10% of the held-out rows hold {found:.0%}" in sheet_text(book, "V2 summary")


def test_the_number_of_rows_to_act_on_can_be_edited(make_book, libreoffice, tmp_path):
    path = make_book(V2=orders(rows=400, new=100))
    new = xlnn.fit(path, model="logistic").predictions.query("Basis == 'new'")
    book = openpyxl.load_workbook(path)
    labelled_row(book["V2 summary"], "I can act on")[0].value = 33
    book.save(path)

    (recalculated,) = libreoffice([path], tmp_path / "out")

    summary = openpyxl.load_workbook(recalculated, data_only=True)["V2 summary"]
    expected = labelled_row(summary, "Expected 'Yes' among them")[0].value
    assert expected == pytest.approx(new["P(Yes)"].nlargest(33).sum())
    by_luck = labelled_row(summary, "If picked at random")[0].value
    assert by_luck == pytest.approx(33 * new["P(Yes)"].mean())


def test_several_models_are_compared_and_luck_is_named():
    book = workbook(V2=flats())
    best = xlnn.fit(book, name="Full", model="linear", features=["Area", "District"])
    assert "xlnn models" not in book.sheetnames

    xlnn.fit(book, name="Noisy", model="linear")
    weak = xlnn.fit(book, name="Plain", model="linear", features=["Area"])

    sheet, lines = book["xlnn models"], sheet_text(book, "xlnn models").splitlines()
    shown = [labelled_row(sheet, name)[2].value for name in ("Full", "Plain")]
    assert shown == pytest.approx([best.metrics["mae"], weak.metrics["mae"]])
    assert [line for line in lines if "'Plain'" in line and "more than luck" in line]
    assert [line for line in lines if "'Noisy'" in line and "could be luck" in line]
    assert labelled_row(sheet, "Noisy")[1].value == 190


@pytest.mark.parametrize(("rank_by", "rows"), [(None, range(2, 7)), ("-Cost", range(7, 12))])
def test_of_several_targets_the_one_ranked_by_says_which_rows_are_to_predict(rank_by, rows):
    frame = trials(new=0)
    frame.loc[0:4, "Yield"] = frame.loc[5:9, "Cost"] = None
    book = workbook(V2=frame)

    xlnn.fit(book, target="Yield,Cost", model="linear", top=20, rank_by=rank_by)
    fitted = sheet_frame(book, "V2 top")
    xlnn.predict(book, sheet="V2", top=20, rank_by=rank_by)

    assert sorted(fitted["Row"]) == sorted(sheet_frame(book, "V2 top")["Row"]) == [*rows]
