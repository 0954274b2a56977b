"""What the summary says, and that it is true."""

import shlex

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import confusion_matrix

import xlnn
from tests.made_up import flats, orders, seeds
from tests.support import labelled_row, sheet_text, workbook, xlnn_command


def chart_titles(book):
    return [chart.title.tx.rich.p[0].r[0].t for chart in book["V2 summary"]._charts]


def fitted(make_book, frame, **options):
    path = make_book(V2=frame)
    result = xlnn.fit(path, **options)
    return result, openpyxl.load_workbook(path, data_only=True)


def test_a_useful_model_is_set_beside_the_average_and_a_straight_line(make_book):
    frame = flats()

    result, book = fitted(make_book, frame)

    ours, line, average = (
        c.value for c in labelled_row(book["V2 summary"], "Typical miss (MAE)")[:3]
    )
    assert ours == pytest.approx(result.metrics["mae"])
    assert line == pytest.approx(16, rel=0.2)  # the noise is 20, and 20 * sqrt(2 / pi) is 16
    assert average == pytest.approx((frame["Rent"] - frame["Rent"].mean()).abs().mean(), rel=0.03)
    assert result.verdict[0] in sheet_text(book, "V2 summary")
    assert result.warnings == []
    assert sorted(result.importance, key=result.importance.get) == ["Noise", "District", "Area"]
    assert chart_titles(book)[:3] == [
        "Predicted against actual",
        "Which columns matter",
        "Effect of Area",
    ]


@pytest.mark.parametrize("frame", [flats(new=0), orders(new=0)], ids=["number", "class"])
def test_a_model_without_signal_is_called_no_better(frame):
    target = frame.columns[-1]
    frame = frame.assign(**{target: np.random.default_rng(1).permutation(frame[target].to_numpy())})
    book = workbook(V2=frame)

    result = xlnn.fit(book)

    assert "no better than guessing" in result.warnings[-1]
    assert "no better than guessing" in sheet_text(book, "V2 summary")


def test_a_column_that_gives_the_target_away_is_kept_and_named_with_the_error_without_it():
    frame = flats(new=0)
    frame.insert(0, "Deposit", (3 * frame["Rent"]).round())
    book = workbook(V2=frame)

    result = xlnn.fit(book)

    (warning,) = result.warnings
    assert "Deposit" in result.features
    assert warning.startswith("'Deposit' gives Rent away")
    assert 13 < float(warning.rstrip(".").rsplit(" ", 1)[1]) < 25
    assert warning in sheet_text(book, "V2 summary")


def test_a_typing_mistake_heads_the_rows_that_look_most_wrong():
    frame = flats()
    frame.loc[40, "Rent"] += 300  # too little to be left out as wild
    book = workbook(V2=frame)

    xlnn.fit(book)

    header = labelled_row(book["V2 summary"], "Row")[0]
    assert book["V2 summary"].cell(header.row + 1, 1).value == 42


@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_the_equation_of_a_linear_model_is_in_the_users_units(scale):
    frame = flats(new=0)[["Area", "Noise", "Rent"]]
    book = workbook(V2=frame)

    xlnn.fit(book, model="linear", scale=scale, optimizer="lbfgs", weight_decay=0, test_size=0)

    expected = LinearRegression().fit(frame[["Area", "Noise"]], frame["Rent"])
    labels = ("Start from", "For each 1 of Area", "For each 1 of Noise")
    shown = [labelled_row(book["V2 summary"], label)[0].value for label in labels]
    assert shown == pytest.approx([expected.intercept_, *expected.coef_], rel=0.01)


def test_the_equation_with_categories_and_blanks_gives_the_models_predictions():
    frame = flats()
    frame.loc[::9, "Area"] = None
    book = workbook(V2=frame)
    xlnn.fit(book, model="linear")

    terms = {row[0]: row[1] for row in book["V2 summary"].values}
    by_hand = (
        terms["Start from"]
        + terms["For each 1 of Area"] * frame["Area"].fillna(0)
        + terms["If Area is blank"] * frame["Area"].isna()
        + terms["For each 1 of Noise"] * frame["Noise"]
        + frame["District"].map(lambda level: terms.get(f"If District is {level}", 0))
    )
    assert by_hand.tolist() == pytest.approx(xlnn.load(book).predict(frame)["Predicted Rent"])


def test_a_curved_model_shows_no_equation():
    book = workbook(V2=flats().assign(Rent=lambda frame: (frame["Area"] - 70) ** 2))

    xlnn.fit(book, model="mlp")

    assert "The equation" not in sheet_text(book, "V2 summary")


def test_one_input_is_charted_with_its_fitted_line(make_book):
    _, book = fitted(make_book, flats()[["Area", "Rent"]], model="linear")

    assert chart_titles(book)[0] == "The fitted line"


@pytest.mark.parametrize("kinds", [3, 9])
def test_classes_are_mapped_and_their_confusion_is_counted(make_book, kinds):
    result, book = fitted(make_book, seeds(kinds=kinds), model="logistic")

    held = result.predictions.query("Basis == 'held out'")
    expected = confusion_matrix(held["Kind"], held["Predicted Kind"])
    if kinds == 3:
        shown = labelled_row(book["V2 summary"], "Actually Kind B")[:3]
        assert [cell.value for cell in shown] == expected[1].tolist()
    else:
        shown = labelled_row(book["V2 summary"], "Kind B")[:2]
        assert [cell.value for cell in shown] == [expected[1].sum(), expected[1, 1]]
    titles = chart_titles(book)
    assert titles[:2] == ["Predicted Kind", "Which columns matter"]
    assert titles[-2:] == ["Finds against false alarms (ROC)", "Are the probabilities true?"]


def test_the_scatter_shows_the_worst_misses_and_the_effects_share_an_axis(make_book):
    frame = flats(2000, new=0)
    frame.loc[[3, 1500, 1999], "Rent"] += 300

    _, book = fitted(make_book, frame, model="linear")

    summary = book["V2 summary"]
    drawn = next(column for column in summary.iter_cols(values_only=True) if column[1] == "Actual")
    assert set(frame["Rent"][[3, 1500, 1999]]) <= set(drawn)
    effects = [c for c, t in zip(summary._charts, chart_titles(book), strict=True) if "Effect" in t]
    assert len(effects) == 2
    assert len({(c.y_axis.scaling.min, c.y_axis.scaling.max) for c in effects}) == 1


@pytest.mark.parametrize("labels", [("<=50K", ">50K*"), (0, 1), (False, True)])
def test_the_confusion_table_and_costs_follow_an_edited_cut_off(
    make_book, libreoffice, tmp_path, labels
):
    path = make_book(V2=orders(labels=labels, shift=-1))
    held = xlnn.fit(path, model="logistic").predictions.query("Basis == 'held out'")
    book = openpyxl.load_workbook(path)
    labelled_row(book["V2 summary"], "Cut-off")[0].value = 0.275
    labelled_row(book["V2 summary"], "Cost of a miss")[0].value = 7
    book.save(path)

    (recalculated,) = libreoffice([path], tmp_path / "out")

    summary = openpyxl.load_workbook(recalculated, data_only=True)["V2 summary"]
    is_case, probability = held["Late"] == labels[1], held.filter(regex=r"^P\(").iloc[:, 1]

    def cost(cut):
        return 7 * (is_case & (probability < cut)).sum() + (~is_case & (probability >= cut)).sum()

    top = labelled_row(summary, "Rows")[0].row + 1
    shown = [[summary.cell(top + i, 2 + j).value for j in (0, 1)] for i in (0, 1)]
    assert shown == confusion_matrix(is_case, probability >= 0.275, labels=[True, False]).tolist()
    assert labelled_row(summary, "Total cost")[0].value == cost(0.275)
    cheapest = labelled_row(summary, "Cheapest cut-off")[0].value
    assert cost(cheapest) <= min(cost(cut / 100) for cut in range(1, 101))


def test_the_command_on_the_summary_repeats_the_run(make_book, monkeypatch):
    path = make_book(V2=flats().rename(columns={"Noise": "Noise, in $(dB)"}))
    monkeypatch.chdir(path.parent)
    first = xlnn.fit(
        path,
        model="mlp",
        hidden=[6, 4],
        epochs=5,
        seed=3,
        rows=slice(5, None),
        features=["Area", "Noise, in $(dB)"],
        query='District <> "South"',
        apply={"Net": "Area * 0.9"},
    )
    command = sheet_text(openpyxl.load_workbook(path), "V2 summary").split("\nxlnn fit ")[1]

    done = xlnn_command("fit", *shlex.split(command.splitlines()[0]))

    again = pd.read_excel(path, "V2 predictions", engine="calamine")
    assert done.exit_code == 0
    assert list(again) == list(first.predictions)
    assert again["Predicted Rent"].tolist() == pytest.approx(first.predictions["Predicted Rent"])


def test_a_rerun_without_formulas_leaves_no_formulas_of_the_old_model():
    book = workbook(V2=flats())
    xlnn.fit(book, model="linear", formulas=True)
    assert "Predicted Rent" in sheet_text(book, "V2 what if")

    xlnn.fit(book, model="linear")

    assert "Predicted Rent" not in sheet_text(book, "V2 what if")


def test_an_overconfident_model_is_not_called_useless():
    rng = np.random.default_rng(0)
    frame = orders(new=0)
    noise = pd.DataFrame(rng.normal(size=(len(frame), 20))).add_prefix("Noise ")
    options = {"model": "mlp", "optimizer": "adam", "lr": 0.03, "epochs": 150, "weight_decay": 0}

    result = xlnn.fit(workbook(V2=noise.join(frame)), batch_size="full", **options)

    (warning,) = result.warnings
    assert result.metrics["accuracy"] > 0.65
    assert "too sure of itself" in warning
