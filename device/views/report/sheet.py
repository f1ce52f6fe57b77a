"""A printable sheet for each tank: the evidence for keeping it running, derating or switching out."""

from collections.abc import Iterable
from datetime import UTC, datetime
from html import escape
from math import isnan
from pathlib import Path
from string.templatelib import Template

from msgspec import structs

from dgamon.core.alarms.limits import Limit
from dgamon.core.alarms.records import Period, Trend
from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.gases import AIR_GASES, FAULT_GASES, SATURATION, WATER, in_gas_order, label_of
from dgamon.core.kinds import USUAL
from dgamon.core.locale import current_locale
from dgamon.core.messages import Message, Plain, Words, paragraph, term, tr
from dgamon.core.results import AT_LEAST
from dgamon.core.text import ppm_text
from dgamon.core.times import time_text, zone_name
from dgamon.device.store.alarms import StoredAlarm
from dgamon.device.views.amounts import days_to_limit_text, rate_parts
from dgamon.device.views.report.chart import series_of, trend_svg
from dgamon.device.views.report.evidence import ReportSheet
from dgamon.drivers.duval_svg import figures_svg

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"
LANGUAGE_TAGS = {"en": "en", "zh": "zh-Hans"}
BESIDE = {"oil_c": t"Oil (°C)", "load": t"Load"}  # drawn under the gases
MAX_ROWS, MAX_LINES = 13, 4  # what one sheet has room for; a finding is shown whatever room it takes
CAVEAT = t"Gas alone does not decide. Consider the load, the protection, the history and a laboratory sample."
KEY = (
    t"Day, Month and Year are rates in ppm/day. ± is at 95 %, and a bold rate is larger than its ±."
    t" In the charts, dashes are limits, diamonds are laboratory results, and dots are logged work."
)
COURSES = (t"Keep running", t"Derate", t"Switch out")
PERIODS: dict[Period, Template] = {"day": t"Day", "month": t"Month", "year": t"Year"}


class _Markup(str):
    """Made by this program. Any other string is escaped."""


def _tag(selector: str, *children: Words | Iterable[Words]) -> _Markup:
    name, *classes = selector.split(".")
    parts = (
        part
        for child in children
        for part in ([child] if isinstance(child, str | Message | Template) else child)
    )
    inside = "".join(part if isinstance(part, _Markup) else escape(tr(part)) for part in parts)
    attribute = f' class="{" ".join(classes)}"' if classes else ""
    return _Markup(f"<{name}{attribute}>{inside}</{name}>")


def report_html(tanks: list[ReportSheet]) -> str:
    style = (Path(__file__).with_name("report.css")).read_text(encoding="utf-8")
    title = _tag("title", t"Gas report: {[each.tank.name for each in tanks]}")
    return (
        f'<!doctype html><html lang="{LANGUAGE_TAGS[current_locale().language]}">'
        '<head><meta charset="utf-8"><link rel="icon" href="data:,">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f'<meta name="viewport" content="width=820">{title}<style>{style}</style></head>'
        f"{_tag('body', map(_sheet, tanks))}</html>\n"
    )


def _sheet(evidence: ReportSheet) -> _Markup:
    from importlib.metadata import version  # most of a megabyte, in a daemon that may never make a report

    tank, now = evidence.tank, datetime.now(UTC)
    incidents = [
        _tag("p.incident", _tag("b", t"Incident {each.id}, since {each.since:time}:"), " ", each.headline)
        for each in evidence.incidents
    ]
    work = evidence.work[: max(1, MAX_LINES - len(evidence.lab))]
    more = [t"and {left} more"] if (left := len(evidence.work) - len(work)) else []
    return _tag(
        f"article.{tank.state}",
        _header(evidence),
        _tag(
            "section.outlook",
            incidents,
            _tag("h2", evidence.outlook.headline),
            _tag("p", evidence.outlook.grounds),
            _tag("p.notes", Plain.ALL(messages=tank.notes)) if tank.notes else "",
        ),
        _section(t"Standing alarms", map(_alarm, evidence.alarms)) if evidence.alarms else "",
        _gases(evidence),
        _diagnosis(evidence),
        _tag(
            "div.pair",
            _section(t"Can the instrument be trusted?", (_tag("li", x) for x in evidence.trust)),
            _section(t"Laboratory and work", (_tag("li", x) for x in [*evidence.lab, *work, *more])),
        ),
        _tag(
            "section.decision",
            _tag("b", t"Decision"),
            (_tag("span.box", course) for course in COURSES),
            (_tag("span.blank", field) for field in (t"By", t"Date")),
        ),
        _tag(
            "footer",
            _tag("p", t"Limits: {tank.limits.source}."),
            _tag(
                "p",
                paragraph(
                    t"Made by dgamon {version('dgamon')} at {now:time}.", t"Time zone: {zone_name()}.", CAVEAT
                ),
            ),
        ),
    )


def _header(evidence: ReportSheet) -> _Markup:
    tank = evidence.tank
    read = t"Last reading {tank.latest.time:time}" if tank.latest else t"No reading yet"
    notes = [t"As of {evidence.as_of:time}"] if evidence.as_of else []
    notes += [t"{read}, STALE" if tank.stale else read]
    notes += [t"Values are the last good ones, of {tank.last_good.time:time}"] if tank.last_good else []
    title = t"Dissolved-gas report" if tank.kind == USUAL else t"Dissolved-gas report: {tank.kind}"
    return _tag(
        "header",
        _tag("div", _tag("small", title), _tag("h1", tank.name)),
        _tag("div.when", _tag("b.state", term(tank.state, "state")), (_tag("div", note) for note in notes)),
    )


def _alarm(alarm: StoredAlarm) -> _Markup:
    head = f"{time_text(alarm.time)} {term(alarm.level, 'level')}"
    return _tag(f"li.{alarm.level}", _tag("b", head), _tag("p", alarm.reason))


def _section(heading: Words, items: Iterable[_Markup]) -> _Markup:
    return _tag("section", _tag("h3", heading), _tag("ul", items))


def _gases(evidence: ReportSheet) -> _Markup:
    tank, trends = evidence.tank, evidence.trends
    alarmed = {alarm.gas: alarm.level for alarm in reversed(evidence.alarms)}
    beside = [
        name for name in (WATER, SATURATION, *BESIDE) if name in tank.water or series_of(trends, name).high
    ]
    names = in_gas_order(
        [*(gas for gas in (*alarmed, *tank.ppm, *trends.gases) if gas not in beside), *beside]
    )
    # Air, and whatever else a method measures, are the first to go.
    kept = sorted(
        names,
        key=lambda gas: (
            gas not in (*alarmed, *FAULT_GASES, *tank.limits.gases, *beside),
            gas not in AIR_GASES,
        ),
    )
    gases = [gas for gas in names if gas in kept[:MAX_ROWS] or gas in alarmed]
    rows = [_gas_row(evidence, gas) for gas in gases]
    used = [column for column, cells in enumerate(zip(*rows, strict=True)) if any(cell for _, cell in cells)]
    head = _tag("thead", _tag("tr", (_tag("th", rows[0][column][0]) for column in used)))
    body = (
        _tag(f"tr.{alarmed.get(gas, 'quiet')}", (_tag("td", row[column][1]) for column in used))
        for gas, row in zip(gases, rows, strict=True)
    )
    return _tag("section.gases", _tag("table", head, _tag("tbody", body)), _tag("small", KEY))


def _gas_row(evidence: ReportSheet, gas: str) -> list[tuple[Words, str]]:
    """Each cell after its heading."""
    tank, trends = evidence.tank, evidence.trends
    health = structs.asdict(tank.shown.health) if tank.shown and gas in BESIDE else {}
    ppm, trend = health.get(gas, tank.values.get(gas)), tank.trends.get(gas, Trend())
    limit = tank.limits.gases.get(gas, Limit())
    limits_ppm = [each for each in (limit.caution_ppm, limit.alarm_ppm) if each is not None]
    known = [each for each in series_of(trends, gas).high if not isnan(each)]
    period = t"{trends.since:date} to {trends.until:date}"
    shown, lab = tank.shown, tank.lab if tank.lab is not tank.latest else None
    at_least = "≥ " * bool(shown and not AT_LEAST.isdisjoint(shown.flags.get(gas, ())))
    doubt = shown.uncertainty_ppm.get(gas) if shown and ppm and not at_least else None
    rates = [
        (heading, _rate(rate.ppm_day, rate.uncertainty_ppm_day) if (rate := trend.rates.get(each)) else "")
        for each, heading in PERIODS.items()
    ]
    return [
        (t"Gas", _tag("b", BESIDE.get(gas) or label_of(gas))),
        ("ppm", "?" if ppm is None else _tag("span", at_least, _value(ppm, doubt))),
        (t"Lab", ppm_text(lab.ppm[gas]) if lab and lab.ppm.get(gas) is not None else ""),
        (t"Caution", "" if limit.caution_ppm is None else f"{limit.caution_ppm:g}"),
        (t"Alarm", "" if limit.alarm_ppm is None else f"{limit.alarm_ppm:g}"),
        *rates,
        (t"mL/day", _rate(trend.rate_ml_day, trend.rate_uncertainty_ml_day)),
        (t"To limit", days_to_limit_text(trend.days_to_limit)),
        (t"Highest", _signed(max(known)) if known else ""),
        (period, _Markup(trend_svg(trends, gas, limits_ppm))),
    ]


def _signed(value: float) -> str:
    """Oil can be below 0 °C."""
    return "-" * (round(value, 4) < 0) + ppm_text(round(abs(value), 4))


def _value(value: float, uncertainty: float | None) -> _Markup:
    spread = _tag("small", f" ± {ppm_text(round(uncertainty, 4))}") if uncertainty else ""
    return _tag("span", _tag("b", _signed(value)), spread)


def _rate(rate: float | None, uncertainty: float | None) -> str:
    if rate is None or uncertainty is None:
        return ""
    number, spread = rate_parts(rate, uncertainty)
    return _tag(
        "span", _tag("b", number) if abs(rate) > uncertainty else number, _tag("small", f" ± {spread}")
    )


def _diagnosis(evidence: ReportSheet) -> _Markup:
    latest, answer = evidence.tank.latest, evidence.tank.diagnosis
    likeliest = (
        sorted(answer.probabilities.items(), key=lambda item: -item[1])[:3] if answer and answer.named else []
    )
    chances = [
        _tag(
            "li",
            _tag("b", f"{min(share, 0.99):.0%}"),
            f" {fault} ",
            t"{fault:fault}" if fault in NAMES else "",
        )
        for fault, share in likeliest
    ]
    methods = [
        _tag("li.differs" if each.disagrees else "li", each.method, _tag("b", each.answer.replace("|", "/")))
        for each in evidence.methods
    ]
    drawn = [] if evidence.tank.is_partial else figures_svg(evidence.path, evidence.tank.kind)
    words = _tag(
        "div",
        _tag("h3", t"Kind of fault"),
        _tag("p.finding", diagnosis_text(answer) if latest or answer else t"none: there is no reading"),
        _tag("ul.chances", chances),
        _tag("ul.methods", methods),
        _tag("small", t"* rules out the model's fault") if any(m.disagrees for m in evidence.methods) else "",
        _tag("small.key", t"The figures show the gas that was judged.")
        if drawn and any(evidence.path)
        else "",
    )
    figures = (_tag("figure", _Markup(figure)) for figure in drawn)
    return _tag("section.diagnosis", words, figures)
