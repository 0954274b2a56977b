"""How good a model is, in plain sentences and the target's own units."""

from xlnn.books.number_formats import percent
from xlnn.common.wording import counted, first_few
from xlnn.evaluation.evaluate import Evaluation
from xlnn.evaluation.giveaways import Giveaway
from xlnn.evaluation.scorecard import CLOSE, Scorecard
from xlnn.model.model import Head
from xlnn.model.targets import ClassTarget, Metrics, NumberTarget, Target
from xlnn.model.targets.classes import EVEN_CUTOFF
from xlnn.model.text.member import WordModel
from xlnn.report.measures import performance
from xlnn.settings import LINEAR_MODELS

_FEW_ROWS = 100
_ROUNDING = 1e-6  # of the naive baseline's miss; a smaller one is none
_HARDER = 1.4  # times the held-out rows' miss
_FEWEST_FOR_SHARES = 20
_FEWEST_WINDOWS = 3


def verdict(head: Head, evaluation: Evaluation) -> list[str]:
    """Whatever undoes the headline, then the headline, then the rest."""
    return [*cautions(head.target, evaluation), *figures(head, evaluation)]


def figures(head: Head, evaluation: Evaluation) -> list[str]:
    """The first sentence is the headline. Doubts are left to `cautions`."""
    target = head.target
    if evaluation.on_training_rows is not None:
        return [
            "No rows were held out, so nothing shows how the model does on new rows.",
            "On the rows that it trained on, it "
            f"{target.performance(evaluation.on_training_rows)}, which flatters it. Drop "
            "test-size 0 for an honest figure.",
        ]
    sentences = [headline(evaluation.card)]
    if evaluation.card.detection:
        sentences.append(f"In all, it {target.performance(evaluation.metrics)}.")
    sentences += [*_both_ways(head, evaluation), *_harder_rows(target, evaluation)]
    sentences += [*_on_new_texts(target, evaluation), _baselines(head, evaluation)]
    if not _is_exact(evaluation.metrics, evaluation.naive):
        sentences += [*_uncertainty(target, evaluation), *_over_time(target, evaluation)]
        sentences += _sizes_of_misses(evaluation.card)
    return [*sentences, *_moved_cutoff(evaluation.card), *_cost_of_formulas(target, evaluation)]


def headline(card: Scorecard) -> str:
    """How the model does on these rows."""
    return (
        f"On {counted(len(card.y), 'row')} that it did not train on, the model {performance(card)}."
    )


def cautions(target: Target, evaluation: Evaluation) -> list[str]:
    """What should make a reader doubt the figures."""
    found = [_given_away(target, evaluation.giveaway)] if evaluation.giveaway else []
    if evaluation.trials and not evaluation.beats_naive:
        found.append(
            f"For {evaluation.trials[0][0]}, the model is no better than guessing "
            f"{target.naive_guess}, as far as these rows can show. Do not rely on it for those."
        )
    elif len(evaluation.rows) and not evaluation.beats_naive:
        found.append(
            f"The model is no better than guessing {target.naive_guess}, as far as these rows "
            "can show. Do not rely on it: it needs more rows, or columns that say more about "
            f"{target.name}."
        )
    elif (evaluation.metrics.get("log_loss") or 0) > (evaluation.naive.get("log_loss") or 0):
        found.append(
            "The model picks classes better than guessing, but it is too sure of itself: do not "
            "rely on its probabilities. Train for fewer epochs, or use the default model."
        )
    return found


def _both_ways(head: Head, evaluation: Evaluation) -> list[str]:
    """Say which rows the headline is true of, and give the figure for the other kind."""
    if not evaluation.trials:
        return []
    (hard, cautious), (easy, other) = evaluation.trials
    second = f"For {easy}, it {performance(other)}."
    if not head.predictor.familiar:  # then the model that was tested in that way is not kept
        second = f"For {easy}, a model trained with --group none --time none {performance(other)}."
    if cautious.metrics == evaluation.metrics:
        return [f"That is the cautious figure, for {hard}. {second}"]
    return [
        f"That is for a mix like the rows to predict. For {hard}, it {performance(cautious)}. "
        + second
    ]


def _harder_rows(target: Target, evaluation: Evaluation) -> list[str]:
    miss = evaluation.difficulty * (evaluation.metrics.get("mae") or 0)
    if evaluation.difficulty < _HARDER or miss < _ROUNDING * (evaluation.naive.get("mae") or 0):
        return []
    return [
        "The rows to predict are harder than those, as their wider ranges show: expect a typical "
        f"miss of about {target.figure_speller(miss)(miss)} there."
    ]


def _given_away(target: Target, giveaway: Giveaway) -> str:
    def listed(columns: tuple[str, ...]) -> str:
        return first_few(map(repr, columns), 12)

    sentences = [
        f"{target.name} is worked out from {listed(columns)}." for columns in giveaway.together
    ]
    if alone := giveaway.alone:
        gives = "each give" if alone[1:] else "gives"
        sentences.append(f"{listed(alone)} {gives} {target.name} away almost exactly.")
    them = "them" if giveaway.together or alone[1:] else "it"
    return (
        f"{' '.join(sentences)} That is fine for a true law, but exclude a column that is only "
        f"known once {target.name} is. Without {them}, a model "
        f"{target.performance(giveaway.without)}."
    )


def _is_exact(metrics: Metrics, naive: Metrics) -> bool:
    return "mae" in metrics and (metrics["mae"] or 0) < _ROUNDING * (naive["mae"] or 0)


def _on_new_texts(target: Target, evaluation: Evaluation) -> list[str]:
    if (new := evaluation.new_texts) is None:
        return []
    start = f"Texts in {new.column} repeat"
    if new.rows == len(evaluation.rows):
        return [f"{start}, but their copies were held out together, so that is on new texts."]
    if new.metrics is None:
        return [f"{start}, and too few were new to show how the model does on new texts."]
    return [
        f"{start}. On the {counted(new.rows, 'row')} with new texts, which it had not seen word "
        f"for word, the model {target.performance(new.metrics)}."
    ]


def _baselines(head: Head, evaluation: Evaluation) -> str:
    sentence = head.target.baselines(evaluation.naive, evaluation.linear)
    if not evaluation.beats_naive or _is_exact(evaluation.metrics, evaluation.naive):
        return sentence
    if (evaluation.metrics.get("mae") or 0) > (evaluation.naive.get("mae") or 0):
        return (
            f"{sentence} So for a typical row the median is the closer guess: the model is only "
            "better on the large values, and so on totals."
        )
    is_line = head.kind in LINEAR_MODELS
    is_line |= any(isinstance(member, WordModel) for member in head.predictor.members)
    if not evaluation.beats_linear and not is_line:
        return f"{sentence} So the model is no better than a straight line here."
    return sentence


def _uncertainty(target: Target, evaluation: Evaluation) -> list[str]:
    if not evaluation.interval:
        return []
    low, high = evaluation.interval
    spell = target.figure_speller(high)
    few = "With so few rows, that" if len(evaluation.rows) < _FEW_ROWS else "The model's"
    return [
        f"{few} figure is itself uncertain: it is probably between {spell(low)} and {spell(high)}."
    ]


def _over_time(target: Target, evaluation: Evaluation) -> list[str]:
    """The rows to come are one stretch of time, which varies far more than the mean of several."""
    windows = sorted(evaluation.windows, key=target.error)
    if len(windows) < _FEWEST_WINDOWS or target.figure(windows[0]) == target.figure(windows[-1]):
        return []
    return [
        f"In the best of the {len(windows)} stretches that it was tested on, the figure was "
        f"{target.figure(windows[0])}, and in the worst {target.figure(windows[-1])}. The next can "
        "differ as much."
    ]


def _sizes_of_misses(card: Scorecard) -> list[str]:
    if len(card.y) < _FEWEST_FOR_SHARES or not card.has_percentages:
        return []
    assert isinstance(card.target, NumberTarget)
    median = card.target.amount_speller(card.median_miss)(card.median_miss)
    return [
        f"Its misses come to {percent(card.relative_miss or 0)} of the actual values. Half are "
        f"below {median}, and {card.share_close:.0%} of the predictions are within {CLOSE:.0%}."
    ]


def _moved_cutoff(card: Scorecard) -> list[str]:
    target = card.target
    if not isinstance(target, ClassTarget) or target.cutoff == EVEN_CUTOFF:
        return []
    cases = card.y == target.positive
    flagged = target.chosen(card.outputs) == target.positive
    hits = int((flagged & cases).sum())
    return [
        f"{percent(cases.mean())} of the rows are '{target.output_names[target.positive]}', and a "
        f"row is flagged once its probability reaches {target.cutoff:.1%} rather than 50%. That "
        f"finds {hits:,} of the {int(cases.sum()):,}, with "
        f"{counted(int(flagged.sum()) - hits, 'false alarm')}."
    ]


def _cost_of_formulas(target: Target, evaluation: Evaluation) -> list[str]:
    if evaluation.full is None:
        return []
    ours, full = target.error(evaluation.metrics), target.error(evaluation.full)
    start = "To fit into formulas, this is a smaller model than xlnn would otherwise use"
    is_same = target.figure(evaluation.metrics) == target.figure(evaluation.full)
    if ours <= full or is_same or _is_exact(evaluation.metrics, evaluation.naive):
        return [f"{start}. That cost no accuracy."]
    cost = f"{percent(ours / full - 1)} more error" if full else "some accuracy"
    return [f"{start}. That cost {cost}: the full model {target.performance(evaluation.full)}."]
