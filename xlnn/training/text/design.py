"""A design matrix whose n-grams stay sparse, so that work and memory follow the amount of text."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from xlnn.model.ops import Indices
from xlnn.model.text.ngrams import Bags

MOST_NGRAMS = 2**16  # numpy sorts 16-bit numbers in linear time
_SPARE_DIRECTIONS = 8  # sought beyond those wanted, which makes those more exact


class SparseBlock:
    """[rows, n-grams] for one text column. Rows that hold the same text share its work."""

    def __init__(self, bags: Bags, text: Indices) -> None:
        used, text = np.unique(text, return_inverse=True)
        bags = bags.take(used)
        self.width, self._text, self._texts = bags.width, torch.from_numpy(text), len(used)
        order = np.argsort(bags.ngrams.astype(np.uint16), kind="stable")
        owners = np.repeat(np.arange(self._texts, dtype=np.int32), np.diff(bags.starts))
        starts = np.r_[0, np.bincount(bags.ngrams, minlength=bags.width).cumsum()]
        self._by_text = _tensors(bags.ngrams, bags.starts, bags.values)
        self._by_ngram = _tensors(owners[order], starts, bags.values[order])

    def times(self, weights: Tensor) -> Tensor:
        """[n-grams, k] -> [rows, k]."""
        return _product(*self._by_text, weights)[self._text]

    def transposed_times(self, rows: Tensor, *, presence: bool = False) -> Tensor:
        """[rows, k] -> [n-grams, k]. With `presence`, every entry of the matrix counts as 1."""
        texts = rows.new_zeros(self._texts, rows.shape[1]).index_add_(0, self._text, rows)
        places, starts, values = self._by_ngram
        return _product(places, starts, None if presence else values, texts)


def _tensors(
    places: np.ndarray, starts: np.ndarray, values: np.ndarray
) -> tuple[Tensor, Tensor, Tensor]:
    return torch.as_tensor(places), torch.as_tensor(starts).int(), torch.as_tensor(values)


def _product(places: Tensor, starts: Tensor, values: Tensor | None, dense: Tensor) -> Tensor:
    """Compressed rows times a dense matrix. Torch's sparse tensors are slower, and warn."""
    if not len(places):
        return dense.new_zeros(len(starts) - 1, dense.shape[1])
    return functional.embedding_bag(
        places,
        dense.contiguous(),
        starts,
        mode="sum",
        per_sample_weights=values,
        include_last_offset=True,
    )


class Design:
    """[rows, features]: the n-grams of each text column, and then some dense features.

    Weights are [features, ...] and scores [rows, ...], with any further dimensions.
    """

    def __init__(self, blocks: Sequence[SparseBlock], dense: Tensor) -> None:
        self.blocks, self.dense = blocks, dense
        self.widths = [*(block.width for block in blocks), dense.shape[1]]
        self.ngrams = sum(self.widths[:-1])

    def times(self, weights: Tensor) -> Tensor:
        """The scores that these weights give."""
        *sparse, dense = weights.flatten(1).split_with_sizes(self.widths)
        scores = self.dense @ dense
        for block, part in zip(self.blocks, sparse, strict=True):
            scores += block.times(part)
        return scores.view(len(scores), *weights.shape[1:])

    def transposed_times(self, rows: Tensor, *, presence: bool = False) -> Tensor:
        """For each feature, the sum over the rows of its value times theirs."""
        flat = rows.flatten(1)
        parts = [block.transposed_times(flat, presence=presence) for block in self.blocks]
        sums = torch.cat([*parts, self.dense.T @ flat])
        return sums.view(len(sums), *rows.shape[1:])

    def main_directions(self, count: int, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        """At most `count` right singular vectors, [features, count], and their singular values.

        A randomised range finder with one power iteration.
        """
        shape = sum(self.widths), count + _SPARE_DIRECTIONS
        directions = torch.from_numpy(random.standard_normal(shape, np.float32))
        for _ in range(2):
            directions = self.transposed_times(torch.linalg.qr(self.times(directions))[0])
        vectors, sizes, _ = torch.linalg.svd(directions, full_matrices=False)
        rank = int((sizes[:count] > 1e-3 * sizes[:1]).sum())
        return vectors[:, :rank], sizes[:rank]
