"""A fit's answer for each row of its table: held out if it has a target, and else new."""

import numpy as np

from xlnn.learning import Fit, TargetFit
from xlnn.model.targets import Prediction
from xlnn.report.predictions import Answers, TargetAnswers
from xlnn.report.reasons import reasons
from xlnn.table.base import Table


def fitted_answers(learned: Fit, table: Table) -> Answers:
    """Labelled rows get their held-out predictions, and new rows those of the stored model."""
    model = learned.model
    targets = tuple(_target_answers(fit, table) for fit in learned.targets)
    notes = model.notes(learned.targets[0].x, [answers.prediction for answers in targets])
    for fit in learned.targets:
        left_out = ~(fit.labelled | fit.new)
        note = f"{fit.target.name} holds an error or a typo, so this row was not used"
        if model.qualified:  # the row still serves the other targets
            note += " for it"
            notes[left_out] = [f"{old}; {note}" if old else note for old in notes[left_out]]
        else:
            notes[left_out] = note
    return Answers(targets, notes)


def _target_answers(fit: TargetFit, table: Table) -> TargetAnswers:
    trained, x = fit.trained, fit.x
    outputs = np.full((len(x), trained.outputs.shape[1]), np.nan)
    ends = np.full((len(x), 2), np.nan)
    outputs[fit.labelled], ends[fit.labelled] = trained.outputs, trained.ranges
    if fit.new.any():
        new = fit.head.predict(x[fit.new])
        outputs[fit.new], ends[fit.new] = new.outputs, new.ends
    left_out = ~(fit.labelled | fit.new)
    basis = np.where(left_out, "left out", "new").astype(object)
    basis[fit.labelled] = np.array(["train", "held out"], object)[trained.held_out.astype(int)]
    if fit.data.texts:  # the stored word scores have learnt these rows' own answers
        x = x.copy()
        x[fit.labelled] = np.where(np.isnan(fit.data.x), x[fit.labelled], fit.data.x)
    why = reasons(fit.model, fit.head, table, x, outputs)
    why[left_out] = None
    prediction = Prediction(fit.target, outputs, ends if fit.target.has_ranges else None)
    return TargetAnswers(prediction, basis, why)
