"""What is said beside the fault gases: water, air, paper, load, and what a monitor cannot see."""

from collections.abc import Iterator, Mapping, Sequence

from dgamon.core.alarms.limits import NO_LIMIT, TankLimits
from dgamon.core.alarms.reasons import water_amount
from dgamon.core.alarms.records import Alarm
from dgamon.core.assessment.memory import Memory
from dgamon.core.assessment.verdict import Advice, TankProfile
from dgamon.core.gases import FAULT_GASES, HEAT, HYDROCARBONS, KEY_GASES, SATURATION, THC, WATER
from dgamon.core.messages import Message
from dgamon.core.messages.tanks import Tanks

FREE_WATER_PERCENT = 90  # of saturation: a little cooling then frees water
COOL_SHARE = 0.55  # of its limit in ppm: this is 30 % of saturation at 35 C
LONG_STEADY_DAYS = 30
MUCH_CO_PPM, MUCH_CO2_PPM = 1000, 10_000
BURNT_RATIO, AGED_RATIO = 3, 10  # CO2/CO, as in IEC 60599
OIL_FAULT_GASES = ("CH4", "C2H4", "C2H2", THC)


def water_and_air(alarms: Sequence[Alarm], now: Mapping[str, float], limits: TankLimits) -> Iterator[Advice]:
    """`alarms` and the values `now` are both the monitor's, or both the laboratory's."""
    units = [unit for unit in (WATER, SATURATION) if unit in now]
    if units and any(alarm.gas in (WATER, SATURATION) for alarm in alarms):
        amounts = [water_amount(unit, now[unit]) for unit in units]
        # The alarms hold their level through a warm afternoon, when the oil seems drier.
        wet = any(alarm.level == "alarm" and alarm.gas in units for alarm in alarms)
        if not any(limits.gases.get(unit, NO_LIMIT).level_of(now[unit]) for unit in units):
            yield Advice("watch", Tanks.DRIER(amounts=amounts))
        elif wet and now.get(SATURATION, 0.0) >= FREE_WATER_PERCENT:
            yield Advice("plan", Tanks.WET(amounts=amounts))
        else:
            yield Advice("sample" if wet else "watch", Tanks.WET(amounts=amounts))
    if "O2" in now and (air := [alarm for alarm in alarms if alarm.gas == "O2"]):
        steep = any(alarm.level == "alarm" for alarm in air)
        yield Advice("sample" if steep else "watch", Tanks.AIR(ppm=now["O2"]))


def paper(alarms: Sequence[Alarm], ppm: Mapping[str, float]) -> Iterator[Advice]:
    """Carbon oxides tell of a fault in paper only together with hydrocarbons."""
    high = {alarm.gas for alarm in alarms}
    if high.isdisjoint(("CO", "CO2")) or not (co := ppm.get("CO")) or not (co2 := ppm.get("CO2")):
        return
    if "CO" in high and not high.isdisjoint(OIL_FAULT_GASES):
        burnt = co > MUCH_CO_PPM and co2 / co < BURNT_RATIO
        yield (
            Advice("sample", Tanks.PAPER_FAULT(ratio=co2 / co))
            if burnt
            else Advice("watch", Tanks.PAPER_MAYBE())
        )
    elif co2 > MUCH_CO2_PPM and co2 / co > AGED_RATIO:
        yield Advice("watch", Tanks.PAPER_AGEING(ratio=co2 / co))
    elif "CO" in high and any(gas in ppm for gas in HYDROCARBONS):
        yield Advice("watch", Tanks.OXIDATION())


def notes(memory: Memory, profile: TankProfile) -> Iterator[Message]:
    """What changes neither the state nor the action."""
    monitor, lab, rules = memory.monitor, memory.lab, profile.rules
    if not rules.judged:
        return
    if (seen := [gas for gas in FAULT_GASES if gas in monitor.gases]) == ["H2"]:
        yield Tanks.ONLY_HYDROGEN()
        days = monitor.day - monitor.instrument.repeats.first_day
        if days >= LONG_STEADY_DAYS and not monitor.instrument.doubt and WATER not in monitor.gases:
            yield Tanks.LONG_STEADY(gas="H2", ppm=monitor.last_ppm.get("H2"), days=days)
    elif seen and (unseen := [gas for gas in KEY_GASES if gas not in seen]):
        yield Tanks.UNSEEN(gases=unseen)
    now = monitor.values or (lab.samples[-1][1] if lab.samples else {})
    high = {alarm.gas for alarm in (*monitor.alarms, *lab.alarms)}
    if HEAT in now:
        yield Tanks.HEAT()
    elif not high.isdisjoint(OIL_FAULT_GASES) and high.isdisjoint(("CO", "CO2")) and now.get("CO"):
        yield Tanks.NO_PAPER()
    wet_ppm = profile.limits.gases.get(WATER, NO_LIMIT).alarm_ppm
    if wet_ppm and SATURATION not in now and WATER not in high and now.get(WATER, 0) > COOL_SHARE * wet_ppm:
        yield Tanks.MAYBE_WET(ppm=now[WATER])
    rises = {gas: rise for gas in KEY_GASES if gas in monitor.gases and (rise := monitor.gases[gas].rise)}
    if rises and memory.load.days:
        yield memory.load.finding(list(rises), min(rise.origin_day for rise in rises.values()))
