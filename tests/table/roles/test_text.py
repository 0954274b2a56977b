"""Which columns are read by their words, which stay categories, and which stay out."""

import itertools
import uuid

import numpy as np
import pytest

import xlnn
from tests.made_up_text import chinese_reviews, messages, salaries

ROWS = 240
RANDOM = np.random.default_rng(0)
FIRST = ["Ann", "Bob", "Cleo", "Dan", "Eve", "Finn", "Gus", "Hana", "Ivo", "Jo", "Kai", "Lea"]
LAST = [a + b for a in ("Ash", "Brook", "Clay", "Dun", "Elm") for b in ("ton", "ley", "by", "ford")]
PEOPLE = RANDOM.permutation([f"{a} {b}" for a, b in itertools.product(FIRST, LAST)]).tolist()
CHANNELS = ["Email", "Phone", "Post", "Social media", "Shop"]
SHOPS = ["TESCO STORES", "SHELL FUEL", "UBER TRIP", "BOOTS PHARMACY", "COSTA COFFEE", "IKEA"]
SHOP = RANDOM.integers(len(SHOPS), size=ROWS)


def role_of(cells, header="Column", **options):
    frame = salaries(ROWS)[["Years"]].assign(**{header: list(cells), "Kind": SHOP % 3})
    checked = xlnn.check(frame, target="Kind", task="classification", **options)
    column = next(column for column in checked.columns if column.name == header)
    return "text" if "by its words" in str(column) else column.role


def ticked(separator):
    return [separator.join(RANDOM.choice(CHANNELS, RANDOM.integers(1, 4), False)) for _ in SHOP]


COLUMNS = {
    "sentences": (messages(ROWS).Message, "text"),
    "Chinese": (chinese_reviews(ROWS).iloc[:, 0], "text"),
    "job titles": (salaries(ROWS).Title, "text"),
    "merchants": ([f"{SHOPS[k]} {1000 + 7 * n}" for n, k in enumerate(SHOP)], "text"),
    "merchants without spaces": (
        [f"{SHOPS[k].split()[0]}*{7 * n}" for n, k in enumerate(SHOP)],
        "text",
    ),
    "web addresses": (
        [f"https://example.org/shop/{p.replace(' ', '/')}" for p in PEOPLE],
        "identifier",
    ),
    "choices": (ticked("; "), "text"),
    "choices without spaces": ([cell.replace(" ", "") for cell in ticked("|")], "text"),
    "a few labels": (RANDOM.choice(["North East", "North West", "South East"], ROWS), "feature"),
    "numbered labels": ([f"Shop {n % 40}" for n in range(ROWS)], "feature"),
    "people": (PEOPLE, "identifier"),
    "surnames first": ([", ".join(p.split()[::-1]) for p in PEOPLE], "identifier"),
    "emails": ([p.replace(" ", ".") + "@mail.example.org" for p in PEOPLE], "identifier"),
    "named emails": ([f"{p} <{p.replace(' ', '.')}@example.org>" for p in PEOPLE], "identifier"),
    "lists of emails": (
        [f"{p.replace(' ', '.')}@example.org; sales{n}@example.com" for n, p in enumerate(PEOPLE)],
        "identifier",
    ),
    "codes in a fixed phrase": ([f"Sales invoice number {n}" for n in range(ROWS)], "free text"),
    "numbered choices": (
        [";".join(RANDOM.choice([*"12345"], RANDOM.integers(1, 4), False)) for _ in SHOP],
        "text",
    ),
    "codes": ([f"INV-{'ABC'[k % 3]}-{n}" for n, k in enumerate(SHOP)], "identifier"),
    "UUIDs": ([str(uuid.UUID(bytes=RANDOM.bytes(16))) for _ in SHOP], "identifier"),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_the_cells_decide_what_is_text(kind):
    cells, role = COLUMNS[kind]

    assert role_of(cells) == role


def test_phrases_that_repeat_are_text_even_under_a_header_that_could_name_a_person():
    assert role_of(RANDOM.choice(messages(60).Message, ROWS), "Subject") == "text"


def test_a_column_that_is_asked_for_as_a_category_stays_one():
    assert role_of(salaries(ROWS).Title, dtype="Column=category") == "feature"


def test_codes_that_are_asked_for_are_read_by_their_parts():
    assert role_of(COLUMNS["codes"][0], features="Column") == "text"
