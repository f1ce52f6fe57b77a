"""Checks of each monitor and tank."""

from collections.abc import Iterator
from datetime import UTC, datetime

from dgamon.core.assessment.verdict import TankProfile
from dgamon.core.errors import InputError, message_of
from dgamon.core.messages import tr
from dgamon.core.messages.faults import cause_and_step
from dgamon.device.host import lock
from dgamon.device.store.models import chromatographs, instrument_state
from dgamon.device.store.recipes import need_recipe
from dgamon.device.views.amounts import age_text, days_left_text
from dgamon.device.views.doctor.inspection import Finding, Inspection, UnknownError


def check_links(site: Inspection) -> Iterator[Finding]:
    for settings, _, profile, *_ in site.settings.monitors:
        step = tr(t"check the cable and power, then the address, unit and baud rate in the settings")
        again = tr(t"try `dgamon probe {settings.address}`")
        if settings.link == "folder":
            step = again = tr(t"make or mount the folder, and let the daemon's user read it")
        if lock.is_held(site.folder):  # it has the port
            fault, well = site.faults(settings.name).get("link"), tr(t"the daemon reports no fault")
        elif not site.probe:
            raise UnknownError(t"the daemon is not running")
        else:
            from dgamon.drivers.links.probe import check_link  # pymodbus is slow to import

            try:
                fault, well = None, check_link(settings, profile)
            except InputError as error:
                fault, step = message_of(error), again
        cause, step = cause_and_step(fault, step) if fault else (well, "")
        yield (t"{settings.name}: {cause}", step) if fault else t"{settings.name}: {well}"


def check_instruments(site: Inspection) -> Iterator[Finding]:
    for monitor in site.status.monitors:
        faults = [(monitor.name, each) for each in monitor.faults if each.kind not in ("link", "calibration")]
        faults += [(tank.name, each) for tank in monitor.tanks for each in tank.faults]
        for name, fault in faults:
            look = t"correct the method file" if fault.kind == "method" else t"look at `dgamon trace`"
            yield t"{name}: {fault.text}", t"{look}; see also `dgamon events`"
        if not faults:
            yield t"{monitor.name}: no standing fault"


def check_calibrations(site: Inspection) -> Iterator[Finding]:
    step = t"run the standard gas: dgamon calibrate"
    for name in chromatographs(site.db, configured=True):
        now, state = datetime.now(UTC), instrument_state(site.db, name)
        if state is None or state.restart:
            yield t"{name}: not calibrated yet", step
            continue
        doubts = state.calibration_doubts(now, need_recipe(site.db, name).limits)
        text = t"{name}: {int(state.calibration_days(now))} days old"
        yield (t"{[text, *doubts]:; }", step) if doubts else text


def check_carrier(site: Inspection) -> Iterator[Finding]:
    for monitor in site.status.monitors:
        if bottle := monitor.bottle:
            text = t"{monitor.name}: {bottle.pressure_kpa:,.0f} kPa, {days_left_text(bottle.days_left)}"
            yield (text, t"change the bottle, then dgamon log bottle-changed") if bottle.low else text


def check_data(site: Inspection) -> Iterator[Finding]:
    step = t"correct any failure above, then dgamon measure-now"
    for tank in site.status.tanks:
        if tank.latest is None or tank.age_s is None:
            yield t"{tank.name}: no result yet", step
            continue
        age = age_text(tank.age_s)
        text = t"{tank.name}: the latest result is {age} old, and {tank.latest.quality:@quality}"
        yield (text, step) if tank.stale or tank.latest.quality == "invalid" else text


def check_limits(site: Inspection) -> Iterator[Finding]:
    step = t"choose this transformer's own: dgamon limits preview, then dgamon limits set"
    for tank in site.status.tanks:
        name, limits = tank.name, tank.limits
        yield (
            (t"{name}: still the defaults", step)
            if limits == TankProfile().limits
            else t"{name}: {limits.source}"
        )
