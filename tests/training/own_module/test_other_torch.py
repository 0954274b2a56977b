"""A torch whose private parts have changed stops a module of one's own, and nothing else."""

import sys

import pytest
from torch import nn

import xlnn
from tests.support import ROOT, workbook
from xlnn.training.own_module import trace


def lose_a_module(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch._decomp", None)
    for name in ("build", "trace"):
        monkeypatch.delitem(sys.modules, f"xlnn.training.own_module.{name}", raising=False)


def lose_an_attribute(monkeypatch):
    monkeypatch.setattr(trace, "_memory", lambda tensor: tensor.untyped_storage().renamed)


@pytest.mark.parametrize("change", [lose_a_module, lose_an_attribute])
def test_the_message_names_the_version_to_install(monkeypatch, change):
    book = workbook(V2=[["x", "y"], *([x, 2.5 * x + x % 3] for x in range(40))])
    tested = (ROOT / "constraints.txt").read_text().strip()
    change(monkeypatch)

    with pytest.raises(xlnn.TrainingError, match=f"pip install {tested}"):
        xlnn.fit(book, model=nn.Linear, epochs=1)

    assert book.sheetnames == ["V2"]
    assert xlnn.fit(book, model="mlp", epochs=1).model == "mlp"
