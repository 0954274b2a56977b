"""How far each input moves a prediction from what it would be with that input average.

A row cannot hold the average of a category, and trying every value would be slow. So the average
is a mix of two values: the typical one, and another in the share that gives the training rows'
mean score. That is exact wherever an input's effect adds to or multiplies the others'.

Predicting again for every input would cost many times the predictions themselves. So a blend is
stood in for by a few of its networks, of which only the changed input's features are redone, and
by one of its models of trees if those carry most of its weight.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from xlnn.model.chunks import in_chunks
from xlnn.model.features import QuadraticEncoder, with_derived
from xlnn.model.forest import Forest
from xlnn.model.members import Network, activate, forward
from xlnn.model.ops import NUMPY, Array, Floats, Ops
from xlnn.model.predictor import Member, Predictor
from xlnn.model.text.member import WordModel
from xlnn.table.base import Mask

_WEIGHTS = 7_000  # about as many weights beyond the first layer stand in for a member's networks
_LARGEST_SINGLE = 1e30  # leaves room to multiply and add
_SLIGHT = 0.15  # of an input's usual effect: a mean so near the typical value needs no mix
_Scorer = Callable[[Floats], Floats]  # a table -> [1 + inputs, rows, scores], unchanged ones first


@dataclass(frozen=True)
class Average:
    """What stands for the average of each input."""

    other: Floats  # [columns]: the value that is mixed with the typical one
    shares: Floats  # [inputs]: its share of the mix
    offsets: Floats  # [inputs, scores]: what the mix still lacks of the mean scores

    def of(self, inputs: Sequence[int]) -> "Average":
        """Return the part for these inputs alone."""
        return replace(self, shares=self.shares[list(inputs)], offsets=self.offsets[list(inputs)])


class _SingleOps(Ops):
    """Products in single precision, which is ample for a reason and several times as fast."""

    def affine(self, x: Array, weight: Array, bias: Array) -> Array:
        return super().affine(_single(x), weight, bias)


def _single(x: Array) -> Array:
    return x.clip(-_LARGEST_SINGLE, _LARGEST_SINGLE).astype(np.float32)


def effects(
    predictor: Predictor,
    x: Floats,
    slices: Sequence[slice],
    typical: Floats,
    average: Average | None = None,
) -> Floats:
    """[rows, slices, outputs]: the outputs less those with each slice of columns made average.

    `average` has an input for each slice. Without it, each slice is only made typical.
    """
    if familiar := predictor.familiar:  # the offsets are of training rows, which it knows
        known = effects(familiar.predictor, x, slices, typical, average)
        mix = average and replace(average, offsets=np.zeros_like(average.offsets))
        new = effects(replace(predictor, familiar=None), x, slices, typical, mix)
        return np.where(familiar.knows(NUMPY, x)[:, :, None], known, new)
    offsets = np.zeros((len(slices), 1)) if average is None else average.offsets
    as_typical = _case_outputs(predictor, slices, typical, offsets)
    mixed: list[int] = [] if average is None else np.flatnonzero(average.shares).tolist()
    if average is not None and mixed:
        shares = average.shares[mixed, None, None]
        as_other = _case_outputs(
            predictor, [slices[at] for at in mixed], average.other, offsets[mixed]
        )

    def differences(rows: Floats) -> Floats:
        found = as_typical(rows)
        own, averaged = found[0], found[1:]
        if mixed:
            averaged[mixed] += shares * (as_other(rows)[1:] - averaged[mixed])
        return np.asarray(own - averaged).swapaxes(0, 1)

    return in_chunks(differences, x)


def find_average(
    predictor: Predictor, x: Floats, slices: Sequence[slice], typical: Floats
) -> Average:
    """Return the average of these rows, with an input for each slice."""
    predictor = predictor.familiar.predictor if predictor.familiar else predictor
    moves = _score_moves(predictor, x, slices, typical)  # [rows, slices, scores]
    offsets, other = moves.mean(0), typical.copy()
    for place, columns in enumerate(slices):
        along = moves[:, place] @ offsets[place]
        is_slight = np.abs(offsets[place]).sum() <= _SLIGHT * np.abs(moves[:, place]).sum(1).mean()
        if columns.stop - columns.start == 1 and not is_slight:
            # The value in the middle of what pulls the mean away from the typical one.
            order = np.argsort(along)
            pull = along[order].clip(0).cumsum()
            other[columns] = x[order[pull.searchsorted(pull[-1] / 2)], columns]
    steps = offsets - _score_moves(predictor, x, slices, other).mean(0)  # from typical to other
    shares = ((offsets * steps).sum(1) / (steps * steps).sum(1).clip(1e-300)).clip(0, 1)
    shares[[np.array_equal(other[at], typical[at], equal_nan=True) for at in slices]] = 0
    return Average(other, shares, offsets - shares[:, None] * steps)


def _score_moves(predictor: Predictor, x: Floats, slices: Sequence[slice], row: Floats) -> Floats:
    """[rows, slices, scores]: the scores less those with each slice taken from this row."""
    scorer = _case_scorer(predictor, slices, row)

    def differences(rows: Floats) -> Floats:
        scores = scorer(rows)
        return np.asarray(scores[0] - scores[1:]).swapaxes(0, 1)

    return in_chunks(differences, x)


def _case_outputs(
    predictor: Predictor, slices: Sequence[slice], row: Floats, offsets: Floats
) -> Callable[[Floats], Floats]:
    """A table -> [1 + slices, rows, outputs]: unchanged, then with each slice from this row."""
    scorer = _case_scorer(predictor, slices, row)

    def outputs(x: Floats) -> Floats:
        scores = scorer(x)
        scores[1:] += offsets[:, None]
        return np.stack([predictor.outputs(NUMPY, x, case) for case in scores])

    return outputs


def _case_scorer(predictor: Predictor, slices: Sequence[slice], typical: Floats) -> _Scorer:
    if len(predictor.members) > 1 and isinstance(predictor.members[-1], WordModel):
        # No other member sees the words, so none can stand in for it.
        members, weights = predictor.members, predictor.weights
        words = replace(predictor, members=members[-1:], weights=weights[-1:], tails=None)
        others = replace(predictor, members=members[:-1], weights=weights[:-1])
        first, second = (_case_scorer(part, slices, typical) for part in (words, others))
        return lambda x: first(x) + second(x)
    whole = sum(predictor.weights)
    pairs = zip(predictor.weights, predictor.members, strict=True)
    chosen = [(weight, member) for weight, member in pairs if _stands_in(member, weight / whole)]
    share = sum(weight for weight, _ in chosen) / whole
    # A lone layer knows no interactions, so it stands in only for a blend that is mostly such.
    deep = any(isinstance(one, Network) and len(one.nets[0].layers) > 1 for _, one in chosen)
    if share > 0.5 or deep:
        return _from_stand_ins(predictor, chosen, share, slices, typical)
    return partial(_from_whole, predictor, slices, typical)


def _stands_in(member: Member, share: float) -> bool:
    if isinstance(member, Network):  # the short cut needs each feature to come from one column
        return not isinstance(member.encoder, QuadraticEncoder)
    return isinstance(member, Forest) and share > 0.5


def _from_whole(
    predictor: Predictor, slices: Sequence[slice], typical: Floats, x: Floats
) -> Floats:
    edited = np.tile(x, (1 + len(slices), 1, 1))
    for copy, columns in zip(edited[1:], slices, strict=True):
        copy[:, columns] = typical[columns]
    scores = in_chunks(partial(predictor.scores, _SingleOps()), edited.reshape(-1, x.shape[1]))
    return scores.astype(float).reshape(len(edited), len(x), -1)


def _from_stand_ins(
    predictor: Predictor,
    members: list[tuple[float, Member]],
    share: float,
    slices: Sequence[slice],
    typical: Floats,
) -> _Scorer:
    usual = typical[None]
    widths = [make(NUMPY, usual).shape[1] for make in predictor.derived]
    made_from = np.array([make.column for make in predictor.derived], int).repeat(widths)
    # [1 + slices, table columns]: which columns, derived ones included, each case makes typical.
    changed = np.zeros((1 + len(slices), len(typical)), bool)
    for case, columns in zip(changed[1:], slices, strict=True):
        case[columns] = True
    changed = np.hstack([changed, changed[:, made_from]])
    usual = with_derived(NUMPY, usual, predictor.derived)
    scorers = [(w / share, _scorer(member, usual, changed)) for w, member in members]

    def case_scores(x: Floats) -> Floats:
        table, tails = with_derived(NUMPY, x, predictor.derived), predictor.tails
        inside = table if tails is None else table.clip(tails.low, tails.high)
        scores = np.sum([weight * scorer(inside) for weight, scorer in scorers], 0, dtype=float)
        if tails is not None:
            beyond = np.nan_to_num((table - inside)[:, tails.columns])
            kept = ~changed[:, tails.columns]
            scores += beyond @ (kept[:, :, None] * tails.slopes)
        return np.asarray(scores)

    return case_scores


def _scorer(member: Member, usual: Floats, changed: Mask) -> _Scorer:
    if isinstance(member, Network):
        return _network_scorer(member, usual, changed[1:])
    assert isinstance(member, Forest)
    trees = member.of_models(slice(1))
    return lambda table: np.stack([trees(NUMPY, np.where(case, usual, table)) for case in changed])


def _network_scorer(member: Network, usual: Floats, changed: Mask) -> _Scorer:
    """With features measured from the usual row's, an input is made typical by dropping its part
    of the first layer's sums.
    """
    size = sum(layer.weight.size for layer in member.nets[0].layers[1:])
    member = replace(member, nets=member.nets[: max(1, _WEIGHTS // max(size, 1))])
    centre = member.encoder(NUMPY, usual)
    owned = [np.flatnonzero(case) for case in changed[:, member.encoder.columns]]

    def scores(table: Floats) -> Floats:
        features = _single(member.encoder(NUMPY, table) - centre)
        found = []
        for first, *rest in (net.layers for net in member.nets):
            weight = first.weight.astype(np.float32)
            sums = np.empty((1 + len(owned), len(table), weight.shape[1]), np.float32)
            sums[0] = features @ weight + NUMPY.affine(centre, first.weight, first.bias)
            for edited, own in zip(sums[1:], owned, strict=True):
                np.subtract(sums[0], features[:, own] @ weight[own], out=edited)
            x = sums.reshape(-1, weight.shape[1])
            if rest:
                x = forward(NUMPY, rest, member.activation, activate(NUMPY, member.activation, x))
            found.append(x.reshape(len(sums), len(table), -1))
        mean = np.mean(found, 0)
        return np.asarray(-np.logaddexp(0, -mean) if member.against_rest else mean)

    return scores
