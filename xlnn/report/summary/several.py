"""Wording for a model of several targets, where each sentence must say which one it is about."""

from collections.abc import Mapping, Sequence

from xlnn.common.wording import first_few
from xlnn.evaluation.evaluate import Evaluation
from xlnn.model.model import Head
from xlnn.report.summary.verdict import headline


def one_line(head: Head, evaluation: Evaluation) -> str:
    """A target's verdict, without its cautions, short enough to stand in a list."""
    target = head.target
    if not len(evaluation.rows):
        return f"{target.name}: no rows were held out, so nothing shows how good the model is."
    line = headline(evaluation.card)
    if not evaluation.card.detection:
        line = f"{line[:-1]}, against {target.figure(evaluation.naive)} for a plain guess."
    return line


def by_target(sentences: Mapping[str, Sequence[str]]) -> list[str]:
    """Each target's sentences, said once. One that does not hold for all names its targets."""
    owners: dict[str, list[str]] = {}
    for name, own in sentences.items():
        for sentence in own:
            owners.setdefault(sentence, []).append(name)
    return [
        sentence if len(names) >= len(sentences) else f"{first_few(names, len(names))}: {sentence}"
        for sentence, names in owners.items()
    ]
