"""How good a model is, in plain sentences and the target's own units."""

from xlnn.common.wording import counted, first_few
from xlnn.evaluation.evidence import Evidence
from xlnn.evaluation.metrics import Metrics
from xlnn.model.model import Model, label_text
from xlnn.report.units import amount_writer, percent

_FEW_ROWS = 100


def verdict(model: Model, evidence: Evidence) -> list[str]:
    """The first sentence is the headline. Doubts are left to `cautions`."""
    if evidence.on_training_rows is not None:
        return [
            "No rows were held out, so nothing shows how the model does on new rows.",
            f"On the rows that it trained on, it {_performance(model, evidence.on_training_rows)}, "
            "which flatters it. Drop test-size 0 for an honest figure.",
        ]
    rows = counted(len(evidence.rows), "row")
    sentences = [
        f"On {rows} that it did not train on, the model {_performance(model, evidence.metrics)}.",
        _rivals(model, evidence),
    ]
    if evidence.interval and not _is_exact(evidence.metrics, evidence.naive):
        low, high = evidence.interval
        spell = percent if model.classes else amount_writer(model, high)
        few = "With so few rows, that" if len(evidence.rows) < _FEW_ROWS else "The model's"
        sentences.append(
            f"{few} figure is itself uncertain: it is probably between {spell(low)} and "
            f"{spell(high)}."
        )
    return [*sentences, *_moved_cutoff(model, evidence), *_cost_of_formulas(model, evidence)]


def cautions(model: Model, evidence: Evidence) -> list[str]:
    """What should make a reader doubt the figures."""
    found = []
    if len(evidence.rows) and not evidence.beats_naive:
        guess = "the commonest class" if model.classes else "the average"
        found.append(
            f"The model is no better than guessing {guess}, as far as these rows can show. "
            f"Do not rely on it: it needs more rows, or columns that say more about {model.target}."
        )
    elif (evidence.metrics.get("log_loss") or 0) > (evidence.naive.get("log_loss") or 0):
        found.append(
            "The model picks classes better than guessing, but it is too sure of itself: do not "
            "rely on its probabilities. Train for fewer epochs, or use the default model."
        )
    if giveaway := evidence.giveaway:
        several = len(giveaway.columns) > 1
        found.append(
            f"{first_few(map(repr, giveaway.columns))} {'each give' if several else 'gives'} "
            f"{model.target} away almost exactly. That is fine for a true law, but exclude a "
            f"column that is only known once {model.target} is. Without "
            f"{'them' if several else 'it'}, a model {_performance(model, giveaway.without)}."
        )
    return found


def _is_exact(metrics: Metrics, naive: Metrics) -> bool:
    return "mae" in metrics and (metrics["mae"] or 0) < 1e-6 * (naive["mae"] or 0)


def _figure(model: Model, metrics: Metrics) -> str:
    if model.classes:
        return percent(metrics["accuracy"] or 0)
    miss = metrics["mae"] or 0
    miss = 0 if (metrics["r2"] or 0) > 1 - 1e-12 else miss  # rounding error is not a miss
    return amount_writer(model, miss)(miss)


def _performance(model: Model, metrics: Metrics) -> str:
    if model.classes:
        return f"gets {model.target} right {_figure(model, metrics)} of the time"
    return f"typically misses {model.target} by {_figure(model, metrics)}"


def _rivals(model: Model, evidence: Evidence) -> str:
    naive, linear = _figure(model, evidence.naive), _figure(model, evidence.linear)
    if model.classes:
        sentence = f"Always guessing the commonest class gets {naive}"
        sentence += f", and a straight-line model {linear}."
    else:
        sentence = f"Guessing the average misses by {naive}, and a straight-line model by {linear}."
    is_line = model.kind in ("linear", "logistic", "perceptron")
    is_line = is_line or _is_exact(evidence.metrics, evidence.naive)
    if evidence.beats_naive and not evidence.beats_linear and not is_line:
        sentence += " So the model is no better than a straight line here."
    return sentence


def _moved_cutoff(model: Model, evidence: Evidence) -> list[str]:
    cases = evidence.y == model.positive
    if model.cutoff == 0.5 or not cases.any():
        return []
    flagged = model.chosen(evidence.outputs) == model.positive
    label = label_text(model.classes[model.positive])
    hits = int((flagged & cases).sum())
    return [
        f"'{label}' is rare ({percent(cases.mean())} of rows), so a row is flagged once its "
        f"probability reaches {model.cutoff:.1%} rather than 50%. That finds {hits:,} of the "
        f"{int(cases.sum()):,}, with {counted(int(flagged.sum()) - hits, 'false alarm')}."
    ]


def _cost_of_formulas(model: Model, evidence: Evidence) -> list[str]:
    if evidence.full is None:
        return []
    key = "log_loss" if model.classes else "rmse"
    ours, full = evidence.metrics[key] or 0, evidence.full[key] or 0
    start = "To fit into formulas, this is a smaller model than xlnn would otherwise use"
    if ours <= 1.0005 * full or _is_exact(evidence.metrics, evidence.naive):
        return [f"{start}. That cost no accuracy."]
    return [
        f"{start}. That cost {percent(ours / max(full, 1e-300) - 1)} more error: the full model "
        f"{_performance(model, evidence.full)}."
    ]
