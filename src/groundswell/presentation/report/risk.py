"""What goes into the reports of a risk and of a backtest. The answer comes first, and the method last."""

from groundswell.presentation import risk_wording as wording
from groundswell.presentation.report.page import Chart, Contents, Drawing, Section
from groundswell.presentation.summary import Summary
from groundswell.workflows.risk.holdings import Holdings

_BREACHES = "Each step's change, beside the value at risk that was forecast from earlier values alone."


def risk_contents(
    figures: wording.Figures,
    holdings: Holdings,
    volatility: Drawing,
    backtest: tuple[Summary, Drawing] | None,
) -> Contents:
    sections = [Section("Losses", table=wording.risk_table(figures, holdings))]
    if parts := figures["contributions"]:
        sections.append(Section("Where the risk lies", table=wording.contribution_table(parts, figures)))
    sections.append(
        Section("Volatility", [Chart(volatility, "The volatility, over its median for the record.")])
    )
    if backtest:
        sections.append(_backtest_section(*backtest))
    sections.append(Section("Method", facts=wording.method_facts(figures, holdings)))
    findings = [*wording.risk_findings(figures, holdings).values()]
    return Contents(findings, sections, wording.risk_title(figures, holdings), figures["notes"])


def backtest_contents(summary: Summary, breaches: Drawing) -> Contents:
    return Contents([summary.facts[0][1]], [_backtest_section(summary, breaches)], summary.title)


def _backtest_section(summary: Summary, breaches: Drawing) -> Section:
    return Section("Backtest", [Chart(breaches, _BREACHES)], summary.facts[1:], summary.table)
