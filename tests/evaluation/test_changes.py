"""`predict` notices that the new rows are not like the training rows. All values are made up."""

import numpy as np
import pandas as pd
import pytest

import xlnn

COUNT = 90


@pytest.fixture(scope="module")
def trips():
    rng = np.random.default_rng(0)
    km, late = rng.uniform(1, 10, COUNT).round(2), rng.random(COUNT) < 0.4
    zone = np.resize(["N", "S", "E"], COUNT)
    fee = (3 * km + 20 * late + 5 * (zone == "N") + rng.normal(0, 0.2, COUNT)).round(2)
    return pd.DataFrame(
        {"Km": km, "Zone": zone, "Status": np.where(late, "Late", None), "Fee": fee}
    )


@pytest.fixture(scope="module")
def fitted(trips):
    return xlnn.fit(trips, model="linear")


def warnings(new, model):
    return " ".join(xlnn.predict(new.drop(columns="Fee"), model_from=model).attrs["warnings"])


def test_the_same_world_gets_no_warning(trips, fitted):
    assert not warnings(trips, fitted)


def test_a_renamed_category_is_named_with_the_label_that_has_gone(trips, fitted):
    said = warnings(trips.replace({"Zone": {"N": "Northside"}}), fitted)
    assert "'Northside' (30 rows)" in said
    assert "No row has 'N'" in said


def test_an_answer_that_a_tick_column_never_had_is_no_tick(fitted):
    new = pd.DataFrame({"Km": 5.0, "Zone": "S", "Status": ["late", "x", None, "no", "On time"]})
    scored = xlnn.predict(new, model_from=fitted)
    np.testing.assert_allclose(scored["Predicted Fee"][:4], [35, 35, 15, 15], atol=0.5)
    assert scored["Predicted Fee"][4] < 25
    assert scored["Note"].notna().tolist() == [False] * 4 + [True]
    assert "'On time' (1 row)" in " ".join(scored.attrs["warnings"])


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"query": "Zone = 'N'"}, "Zone == 'N'"),
        ({"query": "Zone <> 'N' and Fee < 1000"}, "Zone != 'N'"),
        ({"query": "Km > AVERAGE(Km)"}, "Km > Km.mean()"),
        ({"query": "Miles > 3", "apply": "Miles = Km / 1.6"}, "Km / 1.6 > 3"),
    ],
)
def test_rows_outside_the_training_query_are_noted(trips, options, kept):
    model = xlnn.fit(trips, model="linear", **options)
    scored = xlnn.predict(trips.drop(columns="Fee")[:50], model_from=model)
    noted = scored["Note"].fillna("").str.contains("training query")
    assert noted.tolist() == (~trips.eval(kept))[:50].tolist()
    assert "learnt only from rows where" in " ".join(scored.attrs["warnings"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"sep": ";", "decimal": ","}, "Km,Zone,Status\n2.125,N,\n4.375,S,\n"),
        ({"sep": ",", "decimal": "."}, "Km;Zone;Status\n2,125;N;\n4,375;S;\n"),
        ({"sep": ";", "decimal": ","}, "Km\tZone\tStatus\tTip\n2.125\tN\t\t0.5\n4.375\tS\t\t1.5\n"),
    ],
)
def test_a_new_file_keeps_its_own_decimal_mark(trips, tmp_path, old, new):
    trips.to_csv(tmp_path / "old.csv", index=False, **old)
    (tmp_path / "new.csv").write_text(new)
    xlnn.fit(tmp_path / "old.csv", model="linear")
    scored = xlnn.predict(tmp_path / "new.csv", model_from=tmp_path / "old.xlsx")
    assert scored["Km"].tolist() == [2.125, 4.375]


def trained_on_commas(folder, least, most):
    km = np.linspace(least, most, COUNT).round(2)
    table = pd.DataFrame({"Km": km, "Fee": 3 * km + np.resize([0.1, -0.2, 0.3], COUNT)})
    table.to_csv(folder / "old.csv", index=False, sep=";", decimal=",")
    return xlnn.fit(folder / "old.csv", model="linear", epochs=5, folds=2)


NEW_FILES = ("Km\n2.125\n", "Km\tZone\n2.125\tN\n", "Km|Zone\n2.125|N\n", "Km\tFee\n2.125\t6.375\n")


@pytest.mark.parametrize(("least", "most", "km"), [(1, 10, 2.125), (900, 5_000, 2_125)])
def test_the_training_range_settles_a_mark_that_the_file_does_not(tmp_path, least, most, km):
    model = trained_on_commas(tmp_path, least, most)
    for number, text in enumerate(NEW_FILES):
        (path := tmp_path / f"new{number}.csv").write_text(text)
        assert xlnn.predict(path, model_from=model)["Km"].tolist() == [km]


def test_a_mark_that_nothing_settles_is_asked_for(tmp_path):
    model = trained_on_commas(tmp_path, 1, 5_000)
    for number, text in enumerate(NEW_FILES):
        (path := tmp_path / f"new{number}.csv").write_text(text)
        with pytest.raises(xlnn.DataError, match=r"A2.*2\.125.*two ways"):
            xlnn.predict(path, model_from=model)
        assert xlnn.predict(
            path, model_from=model, dtype="*=float:." if "Fee" in text else "Km=float:."
        )["Km"].tolist() == [2.125]
