"""Every tuned number of `auto`, in one value.

They were set on the benchmark's tuning tables; measure a change with benchmarks/accuracy.py.
Targets are standardised, so variances and penalties are in units of the target's variance.
"""

from dataclasses import dataclass
from enum import Enum, auto


class MemberKind(Enum):
    """The kinds of model that `auto` fits."""

    AVERAGE = auto()
    LINE = auto()
    EXACT_LINE = auto()
    QUADRATIC = auto()
    ADDITIVE = auto()
    KERNEL = auto()
    TREES = auto()
    NETWORKS = auto()
    DISTILLED = auto()


@dataclass(frozen=True)
class FeatureTuning:
    """The columns that all members share."""

    all_flags: int = 600  # shared between the categories...
    flags: tuple[int, int] = (12, 64)  # ...with this least and most for one
    drifting_share: float = 0.3  # of later rows outside a column's early range, if it drifts


@dataclass(frozen=True)
class NetworkTuning:
    """The networks, one for each fold."""

    width: int = 32
    wide_width: int = 64  # for more rows or more classes than:
    wide_rows: int = 150_000
    wide_outputs: int = 12
    least_width: int = 4  # of the first layer, when there are thousands of features
    deep_rows: int = 2_500  # above this, three hidden layers in place of two
    steps_per_root_row: float = 14
    # No more than a + b * sqrt(rows), which on a long table is fewer. Values settle sooner.
    long_value_steps: tuple[float, float] = (520, 4.5)
    long_class_steps: tuple[float, float] = (1_100, 4.5)
    most_rows: int = 250_000  # the steps would not get through more
    lr: float = 0.035  # Muon's
    decay: float = 1.5  # weight decay for classes, up to `decay_rows`; then it falls as 1 / rows
    decay_rows: int = 1_000
    regression_decay: float = 0.3  # a factor on that
    last_layer_gain: float = 0.1  # on its starting weights
    averaged_steps: float = 0.1  # the share of the steps in the weights' moving average
    patience: int = 3  # checkpoints
    tolerance: float = 0.01  # see `Stopping`
    monitored_rows: int = 4_000  # of each fold, to choose the checkpoint
    stored_weights: int = 240_000


@dataclass(frozen=True)
class BinTuning:
    """How many quantile bins the networks get for each number column."""

    informative_total: int = 320  # shared between the columns that say something alone...
    informative: tuple[int, int] = (8, 48)  # ...with this least and most for one
    per_root_row: float = 1.2  # at most
    others: int = 4
    screen_columns: int = 8  # with no more columns, or fewer rows, all count as informative
    screen_rows: tuple[int, int] = (600, 5_000)  # the least, and the sample
    screen_bins: int = 8
    screen_f_ratio: float = 2.2  # between-bin variance over chance, in an informative column
    code_values: tuple[int, int] = (13, 400)  # a column of codes has more than, and at most
    rows_per_code: int = 4
    code_rows: int = 30_000  # the sample
    code_roughness: tuple[float, float] = (1.3, 7)  # over chance: a + b / sqrt(values)


@dataclass(frozen=True)
class RidgeTuning:
    """The straight-line and additive models."""

    bins: int = 8
    features: int = 420  # at most, for one output
    logistic_outputs: int = 10  # more classes, or more work, are fitted by least squares
    logistic_work: float = 2e8  # outputs * features ** 3
    logistic_passes: int = 6  # how many least-squares fits one logistic output costs
    work: float = 6e9  # rows * features ** 2, which with the next three sets the sample of rows
    cells: float = 3e6
    rows: tuple[int, int] = (3_000, 30_000)
    wide: int = 1_500  # more features than this are fitted on as many rows as this
    few_features: int = 60  # never reduced to the span of the rows
    exact_variance: float = 1e-4  # what an exact line leaves: 1% of the spread
    iterations: int = 12  # of the evidence updates
    logistic_warm_up: int = 2  # Newton steps before the first update
    precision: float = 4.0  # of a weight, at the start...
    ramp_precision: float = 20.0
    regression_precision: float = 5.0  # ...times this for least squares
    noise: float = 0.3  # at the start
    least_noise: float = 1e-6
    least_wide_noise: float = 0.02  # with more than `wide_share` features for each row
    wide_share: float = 0.8
    usual_variance: float = 0.01  # of a weight: the hyperprior
    usual_logistic_variance: float = 0.05
    pooling: float = 4.0  # times terms / rows: how hard a term is pulled towards its block
    intercept_penalty: float = 1e-3  # of a logistic fit


@dataclass(frozen=True)
class QuadraticTuning:
    """The quadratic surface."""

    most_rows: int = 60  # enough for a response-surface design of six factors
    spare_rows: int = 2  # beyond one for each weight
    error_share: float = 0.8  # of a straight line's; chance gains less 19 times in 20


@dataclass(frozen=True)
class KernelTuning:
    """The Gaussian process."""

    most_value_rows: int = 2_500  # with more, the networks and the trees gain nothing from it
    most_class_rows: int = 5_000
    most_coordinates: int = 600
    features: int = 1_500
    bins: int = 8
    flag_distance: float = 1.4  # at the start, in standard deviations of a number column
    log_scale: float = 0.55  # at the start, less half the log of the number of columns
    log_shape: tuple[float, ...] = (0, -1.5, -3, -4)  # signal, noise, trend and roughness
    scale_precision: float = 24.0  # of the priors that hold each column's log scale...
    warp_precision: float = 12.0  # ...and each feature's log warp near 0
    least_noise: float = 1e-3
    steps: int = 32  # of Adam on the marginal likelihood
    batch: int = 320
    lr: float = 0.18
    betas: tuple[float, float] = (0.8, 0.95)
    first_centres: int = 200
    worth_redrawing: int = 250  # centres
    most_centres: int = 1_000
    centres_per_row: int = 4
    centres_rule: tuple[float, float] = (1_800, 0.7)  # a * (signal missed / noise) ** b
    neighbours: int = 5  # rows behind each centre
    centre_spread: float = 0.31  # of the random weight on each neighbour
    centre_blur: float = 0.05  # in standard deviations of a coordinate
    penalty: float = 0.75  # times what the tuned noise implies
    stored_numbers: int = 180_000


@dataclass(frozen=True)
class TreeTuning:
    """The boosted trees."""

    most_outputs: int = 20  # each class needs trees of its own, so more would cost too much
    most_rows: int = 100_000
    leaves_per_root_row: float = 0.4
    leaves_per_round: int = 160  # shared between the classes...
    leaves: tuple[int, int] = (8, 32)  # ...with this least and most for one tree
    leaf_rows: int = 5
    all_bins: int = 4_000  # shared between the number columns...
    bins: tuple[int, int] = (31, 255)  # ...with this least and most for one
    exact_bins: int = 1_023  # for each column, where the rows follow a rule
    columns: int = 40  # that one tree may choose from...
    least_tree_share: float = 0.1  # ...or this share of them, if that is more
    split_share: float = 0.5  # of the columns, that one split may choose from
    random_cut_rows: int = 500  # with fewer, classes overfit less if the cuts are random
    lr_per_root_row: float = 0.0013
    lr: tuple[float, float] = (0.1, 0.25)
    summed_lr: float = 30.0  # over all rounds, at most
    value_penalty: float = 1.0  # on a leaf's square
    logit_penalty: float = 0.3
    stretch: int = 5  # rounds between two looks at the held rows
    patience: int = 3  # stretches...
    least_gain: float = 1e-3  # ...in which their loss must fall by this share
    probe_rows: int = 3_000  # that show whether the rows follow a rule...
    probe_lr: float = 0.5
    probe_share: float = 0.6  # ...by a loss below this share of the usual settings'
    judged_rows: int = 6_000  # of the first fold, which show whether the others are worth it
    stored_leaves: int = 100_000


@dataclass(frozen=True)
class BlendTuning:
    """Which members are fitted, and how they are weighed."""

    # The members, with the weight that each usually earns.
    members: tuple[tuple[MemberKind, float], ...] = (
        (MemberKind.NETWORKS, 4.0),
        (MemberKind.ADDITIVE, 1.0),
        (MemberKind.KERNEL, 3.0),
        (MemberKind.TREES, 2.5),
    )
    fewest_rows: int = 20  # for anything but a straight line
    fewest_judged: int = 30  # rows of one fold, to show that a member would get less than...
    least_judged_share: float = 0.15  # ...this share of the weight, which lowers no error
    most_averaged: int = 5  # of the folds' models, for new rows
    scores: int = 400_000  # rows * outputs that the weights are fitted on
    loss_power: float = 3.0  # a member's usual weight falls with its loss to this power
    # A member takes the whole weight if each other's loss is this factor higher...
    clear_factor: float = 1.3
    clear_z: float = 2.5  # ...and higher by this many standard errors
    prior_rows: float = 50.0  # the usual weights count as this many rows
    least_weight: float = 0.03  # each member costs time on every row...
    least_weight_large: float = 0.08  # ...which matters more from this many rows:
    large_rows: int = 50_000
    trends: tuple[float, ...] = (0.0, 0.5, 1.0)  # shares of a drift that may carry on
    # A line extrapolates if it is within this factor of the blend's error, plus 1 / sqrt(rows).
    straight_enough: float = 1.1
    long_tail: float = 3.0  # a column's range, over that of its middle nine tenths
    stored_bytes: int = 1_200_000  # of the members and the derived columns


@dataclass(frozen=True)
class DistilTuning:
    """The one small network that stands in for the blend under `formulas`."""

    features: int = 420
    bins: int = 32
    width: int = 32
    rows_per_row: int = 10  # made-up rows for each real one...
    rows: tuple[int, int] = (6_000, 40_000)  # ...with this least and most
    cells: int = 20_000_000
    swapped: tuple[float, float] = (-0.1, 0.25)  # each made-up row's share of others' cells
    steps_per_root_row: float = 25
    steps: tuple[int, int] = (700, 4_000)
    batch: int = 128
    decay_rows: float = 60  # weight decay is this over the rows...
    decay: tuple[float, float] = (0.01, 0.15)  # ...within these


@dataclass(frozen=True)
class Tuning:
    """The whole recipe."""

    features: FeatureTuning = FeatureTuning()
    networks: NetworkTuning = NetworkTuning()
    bins: BinTuning = BinTuning()
    ridge: RidgeTuning = RidgeTuning()
    quadratic: QuadraticTuning = QuadraticTuning()
    kernel: KernelTuning = KernelTuning()
    trees: TreeTuning = TreeTuning()
    blend: BlendTuning = BlendTuning()
    distil: DistilTuning = DistilTuning()


TUNING = Tuning()
