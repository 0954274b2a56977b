"""How good a model is, in plain sentences and the target's own units."""

from xlnn.books.number_formats import percent
from xlnn.common.wording import counted, first_few
from xlnn.evaluation.evaluate import Evaluation
from xlnn.model.model import Head
from xlnn.model.targets import ClassTarget, Metrics, Target

_FEW_ROWS = 100


def verdict(head: Head, evaluation: Evaluation) -> list[str]:
    """The first sentence is the headline. Doubts are left to `cautions`."""
    target = head.target
    if evaluation.on_training_rows is not None:
        return [
            "No rows were held out, so nothing shows how the model does on new rows.",
            "On the rows that it trained on, it "
            f"{target.performance(evaluation.on_training_rows)}, which flatters it. Drop "
            "test-size 0 for an honest figure.",
        ]
    rows = counted(len(evaluation.rows), "row")
    sentences = [
        f"On {rows} that it did not train on, the model {target.performance(evaluation.metrics)}.",
        _baselines(head, evaluation),
    ]
    if evaluation.interval and not _is_exact(evaluation.metrics, evaluation.naive):
        low, high = evaluation.interval
        spell = target.figure_speller(high)
        few = "With so few rows, that" if len(evaluation.rows) < _FEW_ROWS else "The model's"
        sentences.append(
            f"{few} figure is itself uncertain: it is probably between {spell(low)} and "
            f"{spell(high)}."
        )
    return [*sentences, *_moved_cutoff(target, evaluation), *_cost_of_formulas(target, evaluation)]


def cautions(target: Target, evaluation: Evaluation) -> list[str]:
    """What should make a reader doubt the figures."""
    found = []
    if len(evaluation.rows) and not evaluation.beats_naive:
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
    if giveaway := evaluation.giveaway:
        several = len(giveaway.columns) > 1
        found.append(
            f"{first_few(map(repr, giveaway.columns))} {'each give' if several else 'gives'} "
            f"{target.name} away almost exactly. That is fine for a true law, but exclude a "
            f"column that is only known once {target.name} is. Without "
            f"{'them' if several else 'it'}, a model {target.performance(giveaway.without)}."
        )
    return found


def _is_exact(metrics: Metrics, naive: Metrics) -> bool:
    return "mae" in metrics and (metrics["mae"] or 0) < 1e-6 * (naive["mae"] or 0)


def _baselines(head: Head, evaluation: Evaluation) -> str:
    sentence = head.target.baselines(evaluation.naive, evaluation.linear)
    is_line = head.kind in ("linear", "logistic", "perceptron")
    is_line = is_line or _is_exact(evaluation.metrics, evaluation.naive)
    if evaluation.beats_naive and not evaluation.beats_linear and not is_line:
        sentence += " So the model is no better than a straight line here."
    return sentence


def _moved_cutoff(target: Target, evaluation: Evaluation) -> list[str]:
    if not isinstance(target, ClassTarget) or target.cutoff == 0.5:
        return []
    if not (cases := evaluation.y == target.positive).any():
        return []
    flagged = target.chosen(evaluation.outputs) == target.positive
    label = target.output_names[target.positive]
    hits = int((flagged & cases).sum())
    return [
        f"'{label}' is rare ({percent(cases.mean())} of rows), so a row is flagged once its "
        f"probability reaches {target.cutoff:.1%} rather than 50%. That finds {hits:,} of the "
        f"{int(cases.sum()):,}, with {counted(int(flagged.sum()) - hits, 'false alarm')}."
    ]


def _cost_of_formulas(target: Target, evaluation: Evaluation) -> list[str]:
    if evaluation.full is None:
        return []
    key = target.loss_metric
    ours, full = evaluation.metrics[key] or 0, evaluation.full[key] or 0
    start = "To fit into formulas, this is a smaller model than xlnn would otherwise use"
    if ours <= 1.0005 * full or _is_exact(evaluation.metrics, evaluation.naive):
        return [f"{start}. That cost no accuracy."]
    return [
        f"{start}. That cost {percent(ours / max(full, 1e-300) - 1)} more error: the full model "
        f"{target.performance(evaluation.full)}."
    ]
