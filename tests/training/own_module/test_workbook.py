"""An own module trains through `fit`, and the workbook then predicts without it."""

import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from torch import nn

import xlnn
from tests.support import ROOT, workbook

NETS = """
from torch import nn

class Net(nn.Sequential):
    def __init__(self, input_dim, num_classes):
        super().__init__(
            nn.Linear(input_dim, 16), nn.BatchNorm1d(16), nn.GELU(), nn.Dropout(0.1),
            nn.Linear(16, num_classes), nn.Softmax(1),
        )
"""
PREDICT = """
import sys, xlnn
scored = xlnn.predict("plants.xlsx", sheet="Plants").dropna(subset="Species")
print((scored["Species"] == scored["Predicted Species"]).mean())
assert not {"torch", "nets"} & set(sys.modules)
"""


def test_a_file_in_the_current_folder_trains_and_is_never_needed_again(tmp_path, run_cli):
    shutil.copy(ROOT / "workbooks" / "plants.xlsx", tmp_path)
    (tmp_path / "nets.py").write_text(NETS)

    fitted = run_cli("fit", "plants.xlsx", "--model", "nets:Net", "--epochs", 10, cwd=tmp_path)
    assert fitted.returncode == 0, fitted.stderr
    (tmp_path / "nets.py").unlink()

    command = [sys.executable, "-c", PREDICT]
    assert (
        float(subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout)
        > 0.85
    )


def points(rows=65):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": 100 + 20 * x[:, 0] * x[:, 1]})


def test_the_same_seed_gives_the_same_numbers_despite_dropout_and_a_last_batch_of_one():
    def net(inputs):
        layers = nn.Linear(inputs, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 1)
        return nn.Sequential(*layers)

    def predicted(seed):
        result = xlnn.fit(
            workbook(Data=points()), model=net, epochs=3, batch_size=32, test_size=0, seed=seed
        )
        return result.predictions["Predicted y"].tolist()

    assert predicted(1) == predicted(1) != predicted(2)


def test_a_refused_module_leaves_the_workbook_alone(make_book):
    book = make_book(Data=points())
    before = book.read_bytes()

    with pytest.raises(xlnn.XlnnError, match="failed on 7 rows of 2 inputs"):
        xlnn.fit(book, model=nn.Linear(30, 1))
    assert book.read_bytes() == before
