"""The stored form of a model: lines of text for the first column of a hidden sheet.

docs/stored-format.md describes it. What a released xlnn stored must open in every later one.
"""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterable

import numpy as np

from xlnn.errors import LimitError, StoredModelError, XlnnError
from xlnn.model.explain import effects
from xlnn.model.model import Head, Model
from xlnn.model.store.codec import build, parse, to_bytes
from xlnn.model.store.migrations import FORMAT, migrate
from xlnn.model.store.tags import TAGS

MAX_BYTES = 256 * 2**20
_CHUNK = 8_000  # older Excels refuse a block of cells in which one text is much longer
_PREFIX = "m:"  # so that no program takes a chunk for a number or a formula
_ABOUT = "xlnn keeps a trained model here. Editing this sheet breaks the model."
_REMEDY = "Train again with xlnn fit, or go back to an earlier copy of the workbook."
# What bytes that xlnn did not write can raise, while they are read or the model is tried out.
_MISFITS = (
    *(ValueError, TypeError, LookupError, ArithmeticError, AttributeError),
    *(RecursionError, SyntaxError, zlib.error, XlnnError),
)


def encode(model: Model) -> list[str]:
    """Return the cells of a model's sheet, from the top down, in today's format."""
    data = to_bytes(model, TAGS)
    if len(data) > MAX_BYTES:
        raise LimitError(
            f"The model takes {len(data) >> 20} MB, and a workbook may hold {MAX_BYTES >> 20} MB. "
            "Use fewer or narrower hidden layers."
        )
    text = base64.b64encode(zlib.compress(data, 1)).decode()
    chunks = [_PREFIX + text[start : start + _CHUNK] for start in range(0, len(text), _CHUNK)]
    return [f"xlnn model format {FORMAT}", _checksum(chunks), _ABOUT, *chunks]


def decode(cells: Iterable[object], sheet: str = "") -> Model:
    """Rebuild a model from the cells of its sheet's first column, in any released format."""
    subject = f"The model stored on sheet '{sheet}'" if sheet else "The stored model"
    lines = [str(cell) for cell in cells if cell not in (None, "")]
    version = re.fullmatch(r"xlnn model format (\d{1,9})", lines[0]) if lines else None
    if version and int(version[1]) > FORMAT:
        raise StoredModelError(
            f"{subject} has format {version[1]}, from a newer xlnn than this one, which reads "
            f"format {FORMAT}. Upgrade xlnn, or train again with this version."
        )
    chunks = [line for line in lines[2:] if line.startswith(_PREFIX)]
    if not version or int(version[1]) < 1 or lines[1:2] != [_checksum(chunks)]:
        raise StoredModelError(f"{subject} is damaged: its cells were changed. {_REMEDY}")
    try:
        packed = base64.b64decode("".join(chunk.removeprefix(_PREFIX) for chunk in chunks))
        tree = parse(zlib.decompressobj().decompress(packed, MAX_BYTES))
        model = build(migrate(tree, int(version[1])), Model, TAGS)
        _try_out(model)
    except _MISFITS as error:
        raise StoredModelError(f"{subject} is damaged: its parts do not fit. {_REMEDY}") from error
    return model


def _checksum(chunks: list[str]) -> str:
    digest = hashlib.sha256("".join(chunks).encode(errors="replace"))
    return f"sha256 {digest.hexdigest()}"


def _try_out(model: Model) -> None:
    """A checksum shows that the cells are unchanged, not that xlnn wrote them."""
    if not model.heads or len(model.targets) != len(model.heads):
        raise ValueError("no target, or one twice")
    types = [*dict(model.types).values(), *(item.type for item in (*model.inputs, *model.sources))]
    if any(len(kind.answers) not in (0, 2) for kind in types):
        raise ValueError("a yes/no column needs two answers")
    if model.reference and len(model.reference.histograms) != len(model.inputs):
        raise ValueError("histograms of other inputs")
    with np.errstate(all="ignore"):
        for head in model.heads:
            _try_out_head(model, head)


def _try_out_head(model: Model, head: Head) -> None:
    if len(head.importance) not in (0, len(model.inputs)):
        raise ValueError("wrong number of inputs")
    x = np.array([model.typical, model.typical * np.nan, model.typical + 1])
    for rows in (x, x[:1]):
        prediction = head.predict(rows)
        prediction.columns(model.qualified)
        if prediction.outputs.shape != (len(rows), len(head.target.output_names)):
            raise ValueError("wrong number of outputs")
        if prediction.ends is not None and prediction.ends.shape != (len(rows), 2):
            raise ValueError("wrong number of ranges")
    measures = head.target.measure(np.zeros(0), prediction.outputs[:0])
    if head.measured and head.metrics.keys() != measures.keys():
        raise ValueError("the metrics of another kind of target")
    first, average = model.ranked(head)[:1], head.average
    if average is not None:
        shapes = average.other.shape, average.shares.shape, average.offsets.shape[:-1]
        if shapes != (model.typical.shape, (len(model.inputs),), (len(model.inputs),)):
            raise ValueError("an average of other inputs")
        average = average.of(first)
    effects(head.predictor, x, [model.slices[j] for j in first], model.typical, average)
