"""The state of the site, for people."""

from collections.abc import Iterator
from functools import cache

from dgamon.core.alarms.limits import NO_LIMIT, Limit
from dgamon.core.alarms.records import Trend
from dgamon.core.assessment.verdict import HEADLINES, Action
from dgamon.core.diagnosis.words import diagnosis_text
from dgamon.core.gases import CONDITION, SATURATION, in_gas_order, label_of
from dgamon.core.kinds import USUAL
from dgamon.core.locale import Locale, current_locale
from dgamon.core.messages import Words, sentence, term, tr
from dgamon.core.text import ppm_text
from dgamon.device.cli.alarm_text import COLOURS, print_stored
from dgamon.device.cli.incident_text import print_incidents
from dgamon.device.cli.output import in_one_write, print_line, print_table, print_wrapped
from dgamon.device.views.amounts import age_text, days_left_text, days_to_limit_text, rate_text
from dgamon.device.views.carrier import Bottle
from dgamon.device.views.status import SiteStatus, TankStatus, beside_text


@in_one_write()
def print_site(site: SiteStatus) -> None:
    daemon = t"Daemon running" if site.daemon_running else t"Daemon NOT RUNNING"
    counts = [t"{site.stored} runs stored", t"{site.waiting} waiting for analysis"]
    counts += [t"{site.rejected} unreadable frames set aside"] if site.rejected else []
    print_wrapped(t"{daemon}; {counts:clauses}", colour=None if site.daemon_running else "red")
    for fault in site.faults:
        print_wrapped(t"FAULT since {fault.time:time}: {fault.text}", colour="red")
    if site.incidents:
        print_line()
        print_incidents(site.incidents)
    for monitor in site.monitors:
        if monitor.bottle or monitor.faults:
            print_line()
        for fault in monitor.faults:
            print_wrapped(t"{monitor.name}: INSTRUMENT FAULT since {fault.time:time}: {fault.text}", 0, "red")
        if monitor.bottle:
            _print_bottle(monitor.name, monitor.bottle)
        for tank in monitor.tanks:
            print_line()
            _print_tank(tank)


def _print_bottle(monitor: str, bottle: Bottle) -> None:
    state = t"{monitor}: carrier gas at {bottle.pressure_kpa:.0f} kPa, {days_left_text(bottle.days_left)}"
    if bottle.low:
        print_wrapped(t"{state}; change the bottle, then run `dgamon log bottle-changed`", colour="yellow")
    else:
        print_wrapped(state)


def _print_tank(tank: TankStatus) -> None:
    colour = COLOURS.get(tank.state, "green" if tank.state == "normal" else "magenta")
    print_wrapped(_headline(tank), colour=colour)
    if tank.kind != USUAL:
        print_wrapped(t"({tank.kind})", 2)
    print_wrapped(_advice(current_locale(), tank.action), 2)
    if tank.action != "none":
        for reason in *tank.reasons, *(tank.latest.reasons if tank.latest else ()):
            print_wrapped(reason, 4)
    for fault in tank.faults:
        if fault.kind != "reading":
            print_wrapped(t"INSTRUMENT FAULT since {fault.time:time}: {fault.text}", 2, "red")
    if tank.last_good:
        print_wrapped(t"The last good values, of {tank.last_good.time:time}:", 2, "yellow")
    if tank.shown:
        header = _header(current_locale(), bool(tank.limits.oil_t))
        print_table(header, _gas_rows(tank, tank.shown.lower_bounds), ">")
        if beside := beside_text(tank.shown.health):
            print_wrapped(beside, 2)
        print_wrapped(t"Diagnosis: {diagnosis_text(tank.diagnosis)}", 2)
    for note in tank.notes:
        print_wrapped(t"Note: {note}", 2)
    for line in _rates_in_alarm(tank):
        print_wrapped(line, 2)
    print_stored(tank.alarms, 2)


def _headline(tank: TankStatus) -> Words:
    head, latest = t"{tank.name}: {term(tank.state, 'state').upper()}", tank.latest
    if not latest or tank.age_s is None:
        return head
    age = t"{age_text(tank.age_s)} old, STALE" if tank.stale else t"{age_text(tank.age_s)} old"
    source = t"laboratory" if latest is tank.lab else t"quality {latest.quality:@quality}"
    return t"{head}; {latest.time:time}, {age}; {source}"


def _gas_rows(tank: TankStatus, lower_bounds: list[str]) -> Iterator[list[str]]:
    values, has_volume = tank.values, bool(tank.limits.oil_t)
    for gas in in_gas_order(values):
        row = [label_of(gas), ">" * (gas in lower_bounds) + ppm_text(values[gas])]
        trend, limit = tank.trends.get(gas), tank.limits.gases.get(gas, NO_LIMIT)
        if trend is None and limit == NO_LIMIT:
            yield row + [""] * (4 + has_volume)
            continue
        trend = trend or Trend()
        rate = rate_text(trend.rate_ppm_day, trend.rate_uncertainty_ppm_day)
        row += ppm_text(trend.baseline_ppm), _limits_text(limit), rate
        if has_volume:
            row.append(
                "" if gas in CONDITION else rate_text(trend.rate_ml_day, trend.rate_uncertainty_ml_day)
            )
        yield [*row, days_to_limit_text(trend.days_to_limit)]


@cache
def _advice(_: Locale, action: Action) -> str:
    return sentence(HEADLINES[action]())


@cache
def _header(_: Locale, has_volume: bool) -> list[str]:
    volume = [t"mL/day"] if has_volume else []
    return ["  " + tr(t"gas"), "ppm", *map(tr, (t"baseline", t"limits", t"ppm/day", *volume, t"to limit"))]


@cache
def _limits_text(limit: Limit) -> str:
    return "/".join(f"{each:g}" for each in (limit.caution_ppm, limit.alarm_ppm) if each) or "-"


def _rates_in_alarm(tank: TankStatus) -> Iterator[Words]:
    for gas in in_gas_order(alarm.gas for alarm in tank.alarms if alarm.gas != SATURATION):
        spans = [
            t"{rate_text(rate.ppm_day, rate.uncertainty_ppm_day)} over a {period:@period}"
            for period, rate in tank.trends.get(gas, Trend()).rates.items()
        ]
        if spans:
            yield t"{gas} ppm/day: {spans:clauses}"
