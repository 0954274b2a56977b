"""What the sheets say of a text's words."""

import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import xlnn
from tests.made_up_text import TOPICS, chinese_reviews, messages, salaries
from tests.report.what_if.tables import saved
from tests.support import sheet_frame, sheet_text


def fitted_book(frame, folder, **options):
    path = saved(frame, folder / "book.xlsx")
    return xlnn.fit(path, **options), openpyxl.load_workbook(path)


def listed(book, label):
    """The words beside the first such label under the heading of the words."""
    rows = book["D summary"].iter_rows(max_col=2, values_only=True)
    next(row for row in rows if str(row[0]).startswith("Words in"))
    return next(words for name, words in rows if name == label).split(", ")


def quoted(reason):
    return re.findall(r'"(.*?)"', reason)


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    frame = messages()
    frame.insert(0, "Length", np.random.default_rng(1).normal(size=len(frame)))
    frame.loc[:1, ["Message", "Team"]] = [["Privatename paid the invoice", "Billing"]] * 2
    frame.loc[290:, "Team"] = None
    return fitted_book(frame, tmp_path_factory.mktemp("tickets"))


def test_a_text_has_one_share_of_the_importance(tickets):
    result, _ = tickets

    assert list(result.importance) == ["Length", "Message"]
    assert result.importance["Message"] > 0.95


def test_the_summary_lists_each_class_s_own_words_and_no_rare_one(tickets):
    _, book = tickets

    for team, words in TOPICS.items():
        assert set(listed(book, team)[:4]) == set(words)
    assert "Privatename" not in sheet_text(book, "D summary")


def test_reasons_quote_the_row_s_own_telling_word(tickets):
    rows = sheet_frame(tickets[1], "D predictions")[2:]

    for text, team, why in rows[["Message", "Predicted Team", "Main reasons"]].to_numpy():
        assert re.match(r'Message \(".*"\): \+\d+ points', why)
        assert quoted(why)[0] in TOPICS[team]
        assert set(quoted(why)) <= set(text.split())


def test_confidence_and_second_choice_come_before_many_probabilities(tickets):
    rows = sheet_frame(tickets[1], "D predictions")
    chances = rows.filter(like="P(").rename(columns=lambda header: header[2:-1])

    assert list(rows)[1:5] == ["Predicted Team", "Confidence", "Second choice", "P(Billing)"]
    assert list(rows.Confidence) == list(chances.max(axis=1))
    second = chances.apply(lambda row: row.nlargest(2).index[1], axis=1)
    assert list(rows["Second choice"]) == list(second)


def test_a_few_classes_need_no_confidence():
    result = xlnn.fit(messages(80, topics=3))

    assert "Confidence" not in result.predictions


def test_words_that_raise_and_lower_a_number(tmp_path):
    _, book = fitted_book(salaries(), tmp_path)
    rows = sheet_frame(book, "D predictions")

    assert listed(book, "Raise it")[0] == "Principal"
    assert set(listed(book, "Lower it")[:2]) == {"Junior", "Support"}
    junior = rows["Main reasons"][rows.Title.str.startswith("Junior Support")]
    assert junior.str.match(r"Title \(.*\): -[34]\d").all()
    assert all(set(quoted(why)[:2]) == {"Junior", "Support"} for why in junior)


def test_words_are_found_in_text_without_spaces(tmp_path):
    _, book = fitted_book(chinese_reviews(), tmp_path)

    assert set(listed(book, "差")[:3]) == {"难吃", "太慢", "失望"}


def test_quoted_words_stay_text(tmp_path):
    frame = messages(120, topics=2).replace({"Billing": "=1+1"})
    for word, typed in {"invoice": "=SUM(A1)", "refund": "TRUE", "parcel": "@cmd|calc"}.items():
        frame["Message"] = frame.Message.str.replace(word, typed)
    frame = frame.rename(columns={"Message": "=NOW()"})
    path = saved(frame, tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(path)
    xlnn.fit(book, target="Team")

    assert {"SUM", "TRUE"} <= set(listed(book, "=1+1"))
    cells = [cell for sheet in book.worksheets[1:] for row in sheet.iter_rows() for cell in row]
    holding = [cell for cell in cells if re.search(r"NOW\(|cmd|SUM\(A1|^=1\+1", str(cell.value))]
    assert len(holding) > 120
    assert {cell.data_type for cell in holding} == {"s"}


def test_the_verdict_gives_new_texts_apart_where_texts_repeat():
    """The answer goes with the whole text and not with its words, so only a repeat is easy."""
    rng = np.random.default_rng(0)
    texts = messages(330, topics=2, noise=1.0)
    frame = pd.concat([texts[:30]] * 20 + [texts[30:]], ignore_index=True)
    frame.insert(0, "Amount", rng.normal(size=len(frame)))

    verdict = " ".join(xlnn.fit(frame).verdict)

    overall, new = map(float, re.findall(r"right ([\d.]+)%", verdict)[:2])
    assert "rows with new texts" in verdict
    assert overall > 75
    assert 40 < new < 60
