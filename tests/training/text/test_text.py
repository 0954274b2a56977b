"""Text must be learnt from through every door, measured honestly, and stored discreetly."""

import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

import xlnn
from tests.made_up_text import chinese_reviews, messages, salaries
from tests.support import stored_bytes
from xlnn.errors import OptionError
from xlnn.excel.functions.scoring import score_block
from xlnn.model.text.ngrams import count_ngrams


def right(model, frame, target):
    return (model.predict(frame)[f"Predicted {target}"] == frame[target]).mean()


def test_text_alone_does_as_well_as_counting_words_with_scikit_learn():
    train, test = messages(noise=0.2), messages(1_000, seed=1, noise=0.2)
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression(C=5)).fit(train.Message, train.Team)

    ours = xlnn.Classifier().fit(train[["Message"]], train.Team).predict_proba(test[["Message"]])

    assert log_loss(test.Team, ours) < 1.03 * log_loss(test.Team, peer.predict_proba(test.Message))


def test_text_without_spaces_is_learnt():
    model = xlnn.load(xlnn.fit(chinese_reviews()))

    assert right(model, chinese_reviews(seed=1), "评价") > 0.95


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"test_size": 0.3},
        {"test_size": 0},
        {"time": "Years", "test_size": 0.2},
        {"model": "linear", "scale": "minmax"},
        {"model": "mlp", "hidden": 8, "scale": "none", "epochs": 5, "folds": 3},
    ],
    ids=str,
)
def test_a_title_that_was_never_seen_is_paid_by_its_words(options):
    frame = salaries(400)
    unseen = frame.Title.str.match("Senior Legal|Junior Data|Principal Support")

    model = xlnn.Regressor(**options).fit(frame[~unseen][["Title", "Years"]], frame.Pay[~unseen])

    misses = model.predict(frame[unseen][["Title", "Years"]]) - frame.Pay[unseen]
    assert misses.abs().mean() < 4  # by the years alone, it would be 20


@pytest.mark.parametrize(
    "options", [{"model": "logistic"}, {"model": "mlp", "loss": "cross-entropy", "epochs": 3}]
)
def test_named_models_read_text(options):
    model = xlnn.load(xlnn.fit(messages(150, topics=2), **options))

    assert right(model, messages(topics=2, seed=1), "Team") > 0.95


def test_each_of_several_targets_has_its_own_words_and_blanks():
    def table(seed):
        frame = messages(seed=seed)
        return frame.assign(Hours=10 + 5.5 * frame.Message.str.contains("again"))

    frame, test = table(0), table(1)
    frame.loc[:50, "Hours"] = np.nan

    model = xlnn.load(xlnn.fit(frame, target="Team,Hours", task=None))

    assert right(model, test, "Team") > 0.95
    assert (model.predict(test)["Predicted Hours"] - test.Hours).abs().mean() < 0.8


def test_words_that_say_nothing_promise_nothing():
    result = xlnn.fit(messages(noise=1.0))

    assert result.metrics["log_loss"] > 0.99 * np.log(6)
    assert "no better than guessing" in result.verdict[0]


def test_remarks_that_say_nothing_leave_the_other_columns_their_model():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.uniform(-2, 2, (600, 2)), columns=["a", "b"])
    y = np.sin(2 * x.a) * x.b + rng.normal(0, 0.1, len(x))

    def miss(frame):
        return (xlnn.Regressor().fit(frame[:300], y[:300]).predict(frame[300:]) - y[300:]).std()

    assert miss(x.assign(Remark=messages(len(x), seed=5).Message)) < 1.1 * miss(x)


def test_words_that_only_tell_the_groups_apart_are_no_help_on_a_new_group():
    rng = np.random.default_rng(0)
    names = ["".join(rng.choice([*"bcdfghjklm"], 8)) for _ in range(60)]
    writer = rng.integers(len(names), size=300)
    signed = [f"{text} {names[k]}" for text, k in zip(messages().Message, writer, strict=True)]
    frame = pd.DataFrame({"Batch": writer, "Message": signed, "Happy": writer % 2 == 0})

    at_random = xlnn.fit(frame, features="Message", group="none")
    by_group = xlnn.fit(frame, features="Message", group="Batch")

    assert at_random.metrics["accuracy"] > 0.9
    assert by_group.metrics["accuracy"] < 0.65


def test_the_words_of_later_rows_are_unknown_to_the_model_that_is_tested_on_them():
    frame = messages(400, topics=2)
    frame.insert(0, "Week", np.arange(400) // 10)
    frame.loc[200:, "Team"] = frame.Team[200:].map({"Billing": "Delivery", "Delivery": "Billing"})

    result = xlnn.fit(frame, features="Message", time="Week", test_size=0.5)

    assert result.metrics["accuracy"] < 0.1


def test_the_model_for_known_customers_has_words_of_its_own():
    def table(seed):
        frame, rng = salaries(600, seed), np.random.default_rng(seed)
        customer = rng.integers(60, size=len(frame))
        extra = np.random.default_rng(9).normal(0, 25, 60)[customer]
        frame.insert(0, "Customer ID", [f"C{number}" for number in customer])
        return frame.assign(Pay=frame.Pay + extra)

    frame, test = table(0), table(1)
    frame.loc[570:, "Pay"] = np.nan
    frame.loc[585:, "Customer ID"] = [f"N{number}" for number in range(15)]

    model = xlnn.load(xlnn.fit(frame))

    assert model.heads[0].predictor.familiar
    assert (model.predict(test)["Predicted Pay"] - test.Pay).abs().mean() < 3.5


def payments(merchant):
    """A merchant's name says nothing of its kind, and each payment has a reference of its own."""
    rng = np.random.default_rng(0)
    names = np.array(["".join(rng.choice([*"ABCDEFGHIKLMNOPRSTU"], 7)) for _ in range(90)])
    kinds = rng.choice(["Food", "Fuel", "Rent", "Travel"], len(names))
    texts = [f"CARD PAYMENT TO {name} {n}X{n % 7}" for n, name in enumerate(names[merchant])]
    return pd.DataFrame({"Description": texts, "Kind": kinds[merchant]})


def test_new_merchants_are_not_promised_what_known_ones_get():
    frame = payments(np.r_[np.arange(360) % 60, np.arange(60, 90)])
    frame.loc[360:, "Kind"] = None

    result = xlnn.fit(frame)

    assert result.metrics["accuracy"] < 0.55
    assert any("30 of the 30 rows to predict have a new text" in note for note in result.notes)
    assert any("rows with new texts" in sentence for sentence in result.verdict)
    assert right(xlnn.load(result), payments(np.arange(60)), "Kind") > 0.9
    assert xlnn.fit(frame, group="none").metrics["accuracy"] > 0.95


def test_known_merchants_with_new_references_are_tested_as_known_ones():
    frame = payments(np.arange(390) % 60)
    frame.loc[360:, "Kind"] = None

    assert xlnn.fit(frame).metrics["accuracy"] > 0.95


def test_a_retyped_copy_is_held_out_with_its_original():
    frame = messages(200, topics=2, noise=1.0)
    both = pd.concat([frame, frame.assign(Message=frame.Message.str.upper() + "!")])

    assert xlnn.fit(both.reset_index(drop=True)).metrics["accuracy"] < 0.62


@pytest.mark.parametrize("targets", [["Team"], ["Team", "Hours"]])
def test_messages_beneath_the_last_answer_are_predicted_and_a_footnote_is_not(targets):
    frame = messages(100).assign(Hours=np.arange(100) % 7 + 0.5)[["Message", *targets]]
    frame.loc[80:, targets] = None
    frame.loc[[82, 85, 88], "Message"] = ["my invoice " * 20, "Total rubbish", "???"]
    frame.loc[100, "Message"] = "Source: the help desk"

    assert xlnn.read(frame).Message.tolist() == frame.Message[:100].tolist()


def test_a_message_that_reads_like_a_note_is_predicted_among_the_others():
    frame = messages(100)
    frame.loc[80:, "Team"] = None
    frame.loc[90, "Message"] = "*sigh* here is what it says:"

    assert len(xlnn.read(frame)) == 100


def test_a_text_that_only_feeds_a_computed_column_is_not_stored(make_book):
    path = make_book(V2=messages(60).assign(Message=lambda frame: frame.Message + " Vvkzzj"))

    xlnn.fit(path, apply="Size = LEN(Message)", features="Size", model="logistic")

    assert b"Vvkzzj" not in stored_bytes(openpyxl.load_workbook(path))


@pytest.fixture(scope="module")
def secretive(tmp_path_factory):
    frame = messages(200)
    frame.loc[:1, "Message"] += " Zyxwvuz"
    frame.loc[2:4, "Message"] += " Qjkqjkq"
    frame.loc[5:9, "Message"] = (
        "A long complaint about Mr Vvkzzj, which was pasted in five times over"
    )
    path = tmp_path_factory.mktemp("text") / "book.xlsx"
    frame.to_excel(path, sheet_name="V2", index=False)
    xlnn.fit(path)
    return path


def test_no_rare_word_is_stored_nor_any_hash_of_one(secretive):
    stored = stored_bytes(openpyxl.load_workbook(secretive))

    def stored_share(word):
        (counts,) = count_ngrams([word], ends=False)
        return np.mean([key.tobytes() in stored for key in counts.key])

    assert stored_share("Qjkqjkq") == 1
    assert stored_share("Zyxwvuz") == 0
    assert stored_share("Vvkzzj") == 0
    assert not any(word in stored.lower() for word in (b"zyxwvuz", b"vvkzzj"))


def test_predicting_from_text_imports_neither_torch_nor_scikit_learn(secretive, tmp_path):
    script = (
        "import sys, xlnn.cli; xlnn.cli.main(standalone_mode=False);"
        "print({'torch', 'sklearn', 'scipy', 'pandas'} & sys.modules.keys())"
    )
    command = [
        sys.executable,
        "-c",
        script,
        "predict",
        secretive,
        "--output",
        tmp_path / "scored.xlsx",
    ]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert done.stdout.splitlines()[-1] == "set()"


def test_a_row_gets_the_same_answer_alone_in_a_list_and_in_a_cell(secretive):
    model = xlnn.load(secretive)
    cells = ["PLEASE  refund my invoice!", None, "žžž", 42.0, "😀" * 5_000, "my pasword is lockd"]

    listed = model.predict(pd.DataFrame({"Message": cells}))
    in_cells, _ = score_block(model, model.heads[0], [[cell] for cell in cells], None)
    alone = model.predict(pd.DataFrame({"Message": ["please refund my invoice!"]}))

    assert np.allclose(listed.filter(like="P("), in_cells.outputs)
    assert np.allclose(listed.filter(like="P(")[:1], alone.filter(like="P("))
    assert list(listed["Predicted Team"][[0, 5]]) == ["Billing", "Login"]
    assert list(listed.Note[1:3]) == [
        "Message is blank",
        "Message has no word that the model knows",
    ]


def test_a_rich_vocabulary_in_many_classes_is_stored_in_under_two_and_a_half_megabytes():
    rng = np.random.default_rng(0)
    words = np.array(
        ["".join(rng.choice([*"abcdefghijklmnopqrstuvwxyz"], 7)) for _ in range(4_000)]
    )
    label = rng.integers(100, size=1_500)
    chosen = np.column_stack([words[label], rng.choice(words, (len(label), 10))])
    frame = pd.DataFrame({"Text": map(" ".join, chosen), "Class": [f"c{k}" for k in label]})

    result = xlnn.fit(frame, folds=2)

    assert 1e6 < sum(map(len, result.stored)) < 2.5e6
    assert result.metrics["accuracy"] > 0.8


def test_several_targets_share_the_two_and_a_half_megabytes():
    rng = np.random.default_rng(0)
    words = np.array(["".join(rng.choice([*"abcdefghijklmnop"], 7)) for _ in range(2_000)])
    x = rng.normal(size=(300, 30))
    frame = pd.DataFrame(x).add_prefix("x")
    frame["Text"] = [" ".join(row) for row in rng.choice(words, (len(x), 40))]
    targets = {f"y{k}": np.sin(2 * x[:, k]) + x[:, k + 1] * x[:, k + 2] for k in range(6)}

    result = xlnn.fit(frame.assign(**targets), target=list(targets), epochs=1)

    assert 1e6 < sum(map(len, result.stored)) < 2.5e6


def test_formulas_store_no_title_that_is_in_under_three_cells(make_book):
    frame = salaries()
    frame.loc[:1, "Title"], frame.loc[2:4, "Title"] = "Senior Zyxwvuz", "Senior Qjkqjkq"
    path = make_book(V2=frame)

    xlnn.fit(path, formulas=True, model="linear")

    stored = stored_bytes(openpyxl.load_workbook(path))
    assert b"Qjkqjkq" in stored
    assert b"Zyxwvuz" not in stored


def test_the_end_of_an_overlong_cell_is_not_read_and_the_user_is_told():
    frame = messages(100)
    frame.loc[3, "Message"] = "my " * 700 + "invoice"

    result = xlnn.fit(frame)

    chances = xlnn.load(result).predict(pd.DataFrame({"Message": ["my " * 700, frame.Message[3]]}))
    assert chances["P(Billing)"].nunique() == 1
    assert any("first 2,000 characters" in note and "row 5" in note for note in result.notes)


def test_formulas_say_what_they_do_with_text():
    frame = salaries().assign(Remark=messages(240).Message)

    result = xlnn.fit(frame, target="Pay", formulas=True, model="linear")

    assert result.features == ["Title", "Years"]
    assert "'Title' is used as whole labels" in result.warnings[0]
    assert "'Remark' is left out" in result.warnings[1]
    with pytest.raises(OptionError, match="Formulas cannot read the words of a text"):
        xlnn.fit(messages(), formulas=True)
