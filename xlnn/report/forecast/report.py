"""Put together the two sheets of a forecast, and its result."""

from collections.abc import Sequence

from xlnn.forecasting.accuracy import Accuracy
from xlnn.forecasting.outlook import Outlook
from xlnn.report.forecast import tables
from xlnn.report.forecast.result import ForecastResult
from xlnn.report.forecast.sheet import outlook_sheet
from xlnn.report.forecast.verdict import cautions, verdict
from xlnn.reruns.naming import SheetNames
from xlnn.sheet import Sheet
from xlnn.table.base import Finding, Table, notes_in, warnings_in


def planned_sheets(names: SheetNames) -> list[str]:
    """Return the names of the plain table and of the summary."""
    return [names(part) for part in ("forecast", "outlook")]


def forecast_result(
    outlook: Outlook, accuracy: Accuracy | None, findings: Sequence[Finding]
) -> ForecastResult:
    """`findings` are those of reading the options and the table."""
    history, panel = outlook.history, outlook.history.panel
    findings = [*findings, *history.findings]
    return ForecastResult(
        target=history.target,
        time=list(history.spelling.names),
        by=list(history.by),
        drivers=[driver.name for driver in history.drivers],
        per=panel.calendar.name,
        combine=history.combine,
        ahead=panel.horizon,
        series=len(panel.values),
        metrics=accuracy.metrics(accuracy.ours) | {"coverage": accuracy.coverage}
        if accuracy
        else {},
        baselines={g.key: accuracy.metrics(g) for g in accuracy.baselines} if accuracy else {},
        verdict=verdict(outlook, accuracy),
        warnings=[*warnings_in(findings), *cautions(outlook, accuracy)],
        notes=notes_in(findings),
        table=tables.forecast_fields(outlook),
        total_table=tables.total_fields(outlook),
        backtest_table=tables.backtest_fields(outlook),
    )


def forecast_sheets(
    names: SheetNames,
    table: Table,
    outlook: Outlook,
    accuracy: Accuracy | None,
    result: ForecastResult,
) -> list[Sheet]:
    """Return the sheets that `planned_sheets` names."""
    plain, summary = planned_sheets(names)
    source = f"sheet '{table.sheet}' ({table.extent})"
    return [
        Sheet(plain, tuple(result.table)),
        outlook_sheet(summary, outlook, accuracy, result, source),
    ]
