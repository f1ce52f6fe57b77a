"""From a tank's memory to its verdict: what the monitor and the laboratory find, and what is in doubt."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from dgamon.core.alarms.baseline import ACETYLENE
from dgamon.core.alarms.cadence import DAY
from dgamon.core.alarms.limits import NO_LIMIT
from dgamon.core.alarms.reasons import level_of
from dgamon.core.assessment import condition
from dgamon.core.assessment.advice import GROWN_SHARE, GasInAlarm, advise, energy_kj_kl
from dgamon.core.assessment.memory import Memory
from dgamon.core.assessment.verdict import Advice, TankProfile, Verdict, rank, with_findings
from dgamon.core.gases import CONDITION, in_danger_order
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import Sensor
from dgamon.core.messages.assessment import Reasons
from dgamon.core.messages.diagnosis import Diagnoses
from dgamon.core.messages.tanks import Tanks
from dgamon.core.results import Diagnosis

PASSING_DAYS = 1.0  # a doubt that is younger is only watched


def monitor_advice(memory: Memory, profile: TankProfile, sisters: Mapping[str, Memory]) -> list[Advice]:
    monitor, today, gases = memory.monitor, memory.monitor.day, []
    high = [
        g for g, each in monitor.gases.items() if each.standing or (g == ACETYLENE and each.baseline.creeps)
    ]
    if not high:
        return []
    for gas in in_danger_order(high):
        if gas in CONDITION:
            continue
        each = monitor.gases[gas]
        confirmed = [standing for standing in each.standing.values() if not standing.unconfirmed]
        creeps = gas == ACETYLENE and each.baseline.creeps
        if each.recent and (confirmed or creeps):
            growths = [
                (tank, s.monitor.gases[gas].baseline.growth_ppm)
                for tank, s in sisters.items()
                if gas in s.monitor.gases
            ]
            own_ppm, least_ppm = each.baseline.growth_ppm, GROWN_SHARE * each.agreed_ppm
            flat = own_ppm > max(each.baseline.least_ppm, least_ppm) and all(
                3 * ppm < own_ppm for _, ppm in growths
            )
            rise = each.rise if each.rise in confirmed else None
            gases.append(
                GasInAlarm(
                    gas,
                    each.agreed_ppm,
                    [(today - day, ppm) for day, ppm in each.baseline.history or each.recent],
                    profile.limits.gases.get(gas, NO_LIMIT).excess_ppm(each.agreed_ppm),
                    rise.origin_ppm[gas] if rise else None,
                    bool(rise and rise.alarm.level == "alarm"),
                    today - rise.high[0] if rise else 0.0,
                    each.baseline.least_ppm,
                    bool(confirmed),
                    [tank for tank, _ in growths] if flat else [],
                    at_least=each.at_least,
                )
            )
    advice = advise(gases, profile.rules) if gases else []
    if not (alarms := monitor.alarms):
        return advice
    now = monitor.values
    return [*advice, *condition.paper(alarms, now), *condition.water_and_air(alarms, now, profile.limits)]


def _lab_advice(memory: Memory, profile: TankProfile) -> list[Advice]:
    lab, monitor, gases = memory.lab, memory.monitor, []
    if not (lab.alarms and lab.samples):
        return []
    sampled, latest = lab.samples[-1]
    for gas in in_danger_order(
        alarm.gas for alarm in lab.alarms if alarm.gas in latest and alarm.gas not in CONDITION
    ):
        # Only a monitor that sees the gas, and has not been gainsaid, can tell that it has since stopped.
        seen = monitor.time and gas in monitor.last_ppm and not (lab.disputed or monitor.instrument.doubt)
        now = max(sampled, monitor.time) if seen and monitor.time else sampled
        rise = next((alarm for alarm in lab.alarms if (alarm.gas, alarm.rule) == (gas, "rise")), None)
        origin = lab.origin(gas) if rise else None
        excess_ppm = profile.limits.gases.get(gas, NO_LIMIT).excess_ppm(latest[gas])
        gases.append(
            GasInAlarm(
                gas,
                latest[gas],
                [((now - time) / DAY, ppm[gas]) for time, ppm in lab.samples if gas in ppm],
                excess_ppm,
                origin[1] if origin else None,
                bool(rise and (rise.level == "alarm" or excess_ppm)),
                (now - sampled) / DAY,
                profile.rules.pacings[gas].paces[0].margin_ppm,
                is_watched=gas in monitor.last_ppm,
                at_least=gas in lab.lower_bounds,
            )
        )
    advice = [
        *advise(gases, profile.rules),
        *condition.paper(lab.alarms, latest),
        *condition.water_and_air(lab.alarms, latest, profile.limits),
    ]
    return [Advice(action, Reasons.IN_LAB(time=sampled, reason=reason)) for action, reason in advice]


def _doubts(memory: Memory, profile: TankProfile, instrument_fault: Message | None) -> Iterator[Advice]:
    monitor, instrument, lab = memory.monitor, memory.monitor.instrument, memory.lab
    if not profile.rules.judged:
        yield Advice("watch", Tanks.NOT_JUDGED())
        return
    if monitor.time is None and lab.missing:
        yield Advice("sample", Sensor.BLANK(gases=lab.missing) if lab.samples else Reasons.NO_SAMPLE())
    elif monitor.time is None and not lab.alarms and (over := profile.limits.gases_over(lab.samples[-1][1])):
        yield Advice("sample", Reasons.CLEARED_BY_HAND(gases=over))
    if monitor.time is None and lab.suspect:
        yield Advice("sample", Sensor.SUSPECT())
    if instrument.doubt and monitor.time:
        pressing = PASSING_DAYS <= monitor.day - instrument.doubt_day < instrument.trust.pressing_days
        yield Advice("sample" if pressing else "watch", instrument_fault or instrument.doubt)
    if lab.disputed:
        yield Advice("sample", Reasons.READS_LOW(gases=lab.disputed, time=lab.samples[-1][0]))


def _monitor_diagnosis(memory: Memory) -> Diagnosis | None:
    """Readings that cannot be believed name no fault, and cast doubt on the one that was named before."""
    last = memory.diagnosis
    if memory.monitor.instrument.trust.names_fault:
        return last
    if last and last.fault:
        return structs.replace(last, reason=last.reason or Diagnoses.EARLIER_READING())
    return Diagnosis(None, Diagnoses.BAD_READING())


def verdict_of(memory: Memory, profile: TankProfile, instrument_fault: Message | None) -> Verdict:
    monitor, doubts = memory.monitor, list(_doubts(memory, profile, instrument_fault))
    alarms = memory.lab.alarms + monitor.alarms
    if not (alarms or doubts or memory.advice or monitor.suspicious):
        return Verdict("normal", believed=memory.believed)
    once = [
        gas
        for gas, each in monitor.gases.items()
        if each.recent and any(s.unconfirmed for s in each.standing.values())
    ]
    pending = in_danger_order([*monitor.suspicious, *once])
    advice, lab_advice = list(memory.advice), _lab_advice(memory, profile)
    # A sample that names no fault, such as one of wet oil or of two gases, must not hide the monitor's.
    lab_names = not monitor.alarms or (memory.lab_diagnosis and memory.lab_diagnosis.fault)
    lab_gas = not monitor.alarms or any(alarm.gas not in CONDITION for alarm in memory.lab.alarms)
    lab_leads = memory.lab.alarms and lab_gas and rank(lab_advice) >= rank(advice)
    diagnosis = (
        memory.lab_diagnosis if lab_leads and lab_names else _monitor_diagnosis(memory) if alarms else None
    )
    if once:
        levels = [
            level_of(gas, max(ppm for _, ppm in each.recent), at_least=each.at_least)
            for gas in in_danger_order(once)
            for each in [monitor.gases[gas]]
        ]
        advice.append(Advice("sample", Reasons.ONE_READING(levels=levels)))
    elif pending:
        advice.append(Advice("watch", Reasons.PENDING(gases=pending)))
    amounts = memory.lab.samples[-1][1] if lab_leads and memory.lab.samples else monitor.values
    energy = energy_kj_kl({alarm.gas: amounts.get(alarm.gas, 0.0) for alarm in alarms})
    verdict = Verdict(
        "unknown" if pending else "normal",
        (),
        diagnosis,
        pending,
        believed=memory.believed,
        energy_kj_kl=round(energy, 3),
    )
    return with_findings(verdict, alarms, lab_advice + advice, doubts)
