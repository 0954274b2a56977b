"""A graph from a damaged workbook runs within its limits or raises our own error."""

import contextlib
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xlnn.errors import StoredModelError
from xlnn.model.graph import MAX_STEPS, Apply, Constant, Graph, Pick, Product, Reduce

STEPS = (
    Constant((), np.arange(6, dtype=np.float32)),
    Product((0, 1), 1, 3),
    Pick((2, 0), np.array([0, 4, 1, 2], np.int32)),
    Apply((3, 3), "mul"),
    Reduce((4,), "sum", 2),
)
X = np.array([[1.0, 2, 3], [0, 0, 1]])
NUMBERS = st.integers(-2, 7) | st.integers()
ARRAYS = st.builds(
    lambda values, dtype, shape: np.array(values).astype(dtype).reshape(shape),
    st.lists(st.integers(-2, 9), max_size=8),
    st.sampled_from(["?", "i1", "u8", "i4", "f2", "f4"]),
    st.sampled_from([(-1,), (1, -1)]),
)
DAMAGE = {
    tuple: st.lists(NUMBERS, max_size=3).map(tuple),
    int: NUMBERS,
    str: st.sampled_from(["", "where", "exp", "max", "pow", "__import__"]),
    np.ndarray: ARRAYS,
}


def test_the_whole_graph_is_worked_out_as_on_paper():
    assert Graph(3, STEPS)(X).tolist() == [[16**2 + 3**2, 22**2 + 1], [4**2 + 1, 5**2]]


@settings(max_examples=300)
@given(st.data())
def test_any_changed_field_gives_an_answer_or_our_error(data):
    steps = list(STEPS)
    place = data.draw(st.integers(0, len(steps) - 1))
    name = data.draw(st.sampled_from([field.name for field in fields(steps[place])]))
    wrong = data.draw(DAMAGE[type(getattr(steps[place], name))])
    steps[place] = replace(steps[place], **{name: wrong})

    with contextlib.suppress(StoredModelError):
        graph = Graph(3, tuple(steps))
        assert graph(X).shape == (2, graph.outputs)


@pytest.mark.parametrize(
    ("inputs", "steps"),
    [
        (3, [Product((n, n), 1, 1) for n in range(5000)]),
        (3, [Apply((n,), "neg") for n in range(MAX_STEPS + 1)]),
        (10**6, [Pick((0,) * 1000, np.zeros(1, np.int32))]),
        (10**6, [Product((0, 0), 1, 1000)]),
        (10**30, [Apply((0,), "neg")]),
    ],
)
def test_a_graph_that_would_be_too_costly_is_refused_before_it_runs(inputs, steps):
    with pytest.raises(StoredModelError, match="too large"):
        Graph(inputs, tuple(steps))


def test_rows_of_another_width_are_refused():
    with pytest.raises(StoredModelError, match="damaged"):
        Graph(3, STEPS)(X[:, :2])
