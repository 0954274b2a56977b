"""The member of a blend that reads the words of text inputs."""

from dataclasses import dataclass

from xlnn.model.members import Network
from xlnn.model.ops import Array, Floats, Indices, Ops


@dataclass(frozen=True)
class WordModel:
    """A linear model of the texts' n-grams and the other columns.

    The n-grams' part of the sum is already in the table, as each text input's word scores. The
    last three fields turn sums into the blend's scores, and have one item or one for each score.
    """

    columns: Indices  # [text inputs, outputs]: where the word scores are
    others: Network  # the rest of the sum
    squared: bool  # whether the sum is the root of the target, so that effects grow with its size
    gain: Floats
    direct_gain: Floats  # of the word scores alone, which the blend's other members lack
    offset: Floats

    def __call__(self, xp: Ops, x: Floats) -> Array:
        words = x[:, self.columns].sum(1)
        total = words + self.others(xp, x)
        if self.squared:
            total = total.clip(0) ** 2
        return total * self.gain + words * self.direct_gain + self.offset
