"""What a forecast says and how far to trust it, in plain sentences and the target's own units."""

import numpy as np

from xlnn.books.number_formats import amount_writer, percent
from xlnn.common.wording import counted, first_few
from xlnn.forecasting.accuracy import Accuracy
from xlnn.forecasting.engine import rows
from xlnn.forecasting.engine.drivers import beyond_history
from xlnn.forecasting.engine.rows import Mask
from xlnn.forecasting.history.grid import SUMS
from xlnn.forecasting.outlook import Outlook

_FEW_TESTS = 12  # forecasts in the back-test
_POOR_COVERAGE = 0.6
_SAME = 0.0005  # a change that would be shown as 0.0%
_FLAT = 1e-6
_MUCH = 0.25  # of all the series, by size


def verdict(outlook: Outlook, accuracy: Accuracy | None) -> list[str]:
    """The first sentence is the headline."""
    if accuracy is None:
        untested = "The history is too short to test the forecast on, so take it as a rough guess."
        return [_headline(outlook), untested]
    return [
        _headline(outlook),
        *_performance(outlook, accuracy),
        *_no_better(accuracy),
        *_reach(outlook, accuracy),
    ]


def _no_better(accuracy: Accuracy) -> list[str]:
    """Say so if the forecast does not clearly beat every baseline."""
    if not (equals := [guess for guess in accuracy.baselines if not accuracy.beats(guess)]):
        return []
    names = " or ".join(f'"{guess.label.lower()}"' for guess in equals)
    return [f"So the forecast is no better than {names}, as far as this history can show."]


def cautions(outlook: Outlook, accuracy: Accuracy | None) -> list[str]:
    """What should make a reader doubt the figures, or look at the sheet again."""
    history, found = outlook.history, []
    panel, period = history.panel, history.panel.calendar.name
    if outlook.prediction.dropped.any():
        found.append(
            f"The last {period}, {history.spelling.caption(panel.ends.max())}, drops suddenly. It "
            "may be incomplete, so it was not learnt from. If the drop is real and lasts, the "
            "forecast is too high; if it is not, clear those cells."
        )
    elif _ends_unusually(outlook):
        found.append(
            f"The last {period}, {history.spelling.caption(panel.ends.max())}, is far from the "
            "others, and was taken as a one-off. If it is the start of something, the forecast "
            "misses that."
        )
    if outlook.discontinued.all():
        found.append(
            f"{history.target} has been 0 for so long that it is forecast to stay so. If those "
            "zeros stand for periods yet to come, clear them."
        )
    elif outlook.discontinued.any():
        found.append(f"Taken as discontinued: {_listed(outlook, outlook.discontinued)}.")
    if (empty := rows.count(panel.values)[:, 0] == 0).any():
        found.append(f"No history, so no forecast: {_listed(outlook, empty)}.")
    if (beyond := beyond_history(panel).any((0, 1))).any():
        names = first_few(repr(history.drivers[n].name) for n in np.flatnonzero(beyond))
        found.append(
            f"Some future values of {names} lie outside the history, which cannot show their "
            "effect. It is held near what has been seen: see the Note column."
        )
    is_short = 1 < panel.calendar.season > panel.length / 2
    if is_short and (rows.sd(outlook.prediction.season) < _FLAT * rows.sd(panel.values)).all():
        found.append(
            f"With only {counted(panel.length, period)} of history, no seasonal pattern can be "
            "told from trend and noise, so the forecast has none."
        )
    if accuracy and accuracy.coverage < _POOR_COVERAGE and accuracy.count >= _FEW_TESTS:
        found.append(
            f"Only {accuracy.coverage:.0%} of the back-test's values fell inside their 90% range. "
            "The ranges have been widened to match, but this history holds surprises."
        )
    return found


def _ends_unusually(outlook: Outlook) -> bool:
    sizes = rows.mean(np.abs(outlook.history.panel.values))
    return bool(sizes[~np.isnan(outlook.prediction.expected[:, -1])].sum() > _MUCH * sizes.sum())


def _headline(outlook: Outlook) -> str:
    history = outlook.history
    panel, periods = history.panel, outlook.ordinals.max(0)
    ahead = counted(panel.horizon, panel.calendar.name)
    span = " to ".join(dict.fromkeys(history.spelling.captions(periods[[0, -1]])))
    if not (band := outlook.whole):
        return f"Forecast {len(panel.values):,} series for {ahead}, {span}."
    is_flow = history.combine in SUMS
    gather = np.sum if is_flow else np.mean
    figure = float(gather(band.forecast))
    spelt = amount_writer(history.number_format, abs(figure))(figure).replace(" points", "%")
    across = f" across {len(panel.values):,} series" if outlook.total else ""
    sentence = (
        f"{history.target}{across} should {'total' if is_flow else 'average'} about {spelt} over "
        f"the next {ahead.removeprefix('1 ')}, {span}"
    )
    year = panel.calendar.per_year
    if panel.horizon <= year <= panel.length and panel.calendar.is_named:
        before = float(gather(outlook.past_total[-year:][: panel.horizon]))
        if before > 0 and figure >= 0:
            change = figure / before - 1
            compared = f"{percent(abs(change))} {'more' if change >= 0 else 'less'} than"
            sentence += f": {'the same as' if abs(change) < _SAME else compared} a year earlier"
    return f"{sentence}."


def _performance(outlook: Outlook, accuracy: Accuracy) -> list[str]:
    history = outlook.history
    key = "rmse" if accuracy.by_squares else "mae"
    ours = accuracy.metrics(accuracy.ours)
    spell = amount_writer(history.number_format, ours[key] or 0)
    share = f" ({percent(ours['wape'])})" if ours["wape"] else ""
    share = " (as a root mean square)" if accuracy.by_squares else share
    subject = "each series" if len(history.panel.values) > 1 else history.target
    sentence = (
        f"Made again from {counted(len(outlook.trials), 'earlier date')}, the forecast typically "
        f"missed {subject} by {spell(ours[key] or 0)} per {history.panel.calendar.name}{share}"
    )
    if outlook.total and (whole := accuracy.of_total()["wape"]) is not None:
        sentence += f", and the total by {percent(whole)}"
    guesses = [
        f'"{guess.label.lower()}" missed by {spell(accuracy.metrics(guess)[key] or 0)}'
        for guess in accuracy.baselines
    ]
    return [f"{sentence}.", f"For comparison, {first_few(guesses)}."]


def _reach(outlook: Outlook, accuracy: Accuracy) -> list[str]:
    panel = outlook.history.panel
    sentences = [f"Its 90% ranges held {accuracy.coverage:.0%} of the actual values."]
    if accuracy.count < _FEW_TESTS:
        sentences.append(f"That rests on only {counted(accuracy.count, 'forecast')}.")
    if accuracy.reach < panel.horizon:
        tested = counted(accuracy.reach, panel.calendar.name)
        sentences.append(
            f"The history could test only {tested} ahead, so later ones are less sure."
        )
    return sentences


def _listed(outlook: Outlook, chosen: Mask) -> str:
    names = outlook.history.names
    return first_few(repr(names[series]) for series in np.flatnonzero(chosen))
