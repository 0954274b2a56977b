"""What a user typed in the yellow cells of a model's summary, which later runs go by."""

from xlnn.errors import OptionError
from xlnn.model.model import Model
from xlnn.model.targets import ClassTarget
from xlnn.reruns.previous import Previous, Typed
from xlnn.settings import OPTIONS

CUTOFF, MISS_COST, ALARM_COST = "Cut-off", "Cost of a miss", "Cost of a false alarm"
CAPACITY = "I can act on"


def entry_key(label: str, target: ClassTarget) -> str:
    """Return a cell's key. What was typed for one flagged class means nothing for the other."""
    return f"{label}: {target.name} = {target.output_names[target.positive]}"


def default_costs(cutoff: float) -> dict[str, float]:
    """With true probabilities, these are the costs at which this cut-off is the cheapest."""
    return {MISS_COST: round((1 - cutoff) / cutoff, 1), ALARM_COST: 1}


def typed_on(summary: Previous, model: Model | None) -> Typed:
    """Return the cells typed on a summary. One from xlnn 0.1 needs its model to tell them by."""
    typed = dict(summary.typed if summary.record else _typed_on_released(summary, model))
    for key, value in typed.items():
        if key.startswith(f"{CUTOFF}:") and value is not None:
            try:
                typed[key] = float(str(OPTIONS["cutoff"].parse(value)))
            except ValueError as wanted:
                raise OptionError(
                    f"Sheet '{summary.info.name}': the cell beside '{CUTOFF}' takes {wanted}, not "
                    f"'{value}'. Correct it, or clear it to use xlnn's own."
                ) from None
    return typed


def with_typed_cutoffs(model: Model, typed: Typed) -> Model:
    """Return the model with each cut-off that was typed for it."""
    targets = [head.target for head in model.heads if isinstance(head.target, ClassTarget)]
    found = {target.name: typed.get(entry_key(CUTOFF, target)) for target in targets}
    return model.with_cutoffs({name: p for name, p in found.items() if isinstance(p, float)})


def _typed_on_released(summary: Previous, model: Model | None) -> Typed:
    target = model.heads[0].target if model else None
    if not (isinstance(target, ClassTarget) and target.is_binary) or summary.is_as_written:
        return {}
    defaults = {CUTOFF: target.cutoff, **default_costs(target.cutoff)}
    found = {label: summary.beside(label) for label in defaults}
    return {entry_key(label, target): v for label, v in found.items() if v != defaults[label]}
