"""A tank's state and advice. Light to import: every screen and protocol shows this answer."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from dgamon.core.alarms.limits import DEFAULT, TankLimits
from dgamon.core.alarms.records import Alarm
from dgamon.core.assessment.rules import Rules, rules_of
from dgamon.core.instrument_faults import InstrumentFault
from dgamon.core.kinds import USUAL, TankKind
from dgamon.core.messages import Message
from dgamon.core.messages.assessment import Actions, Reasons
from dgamon.core.results import Diagnosis

type TankState = Literal["normal", "unknown", "caution", "alarm"]
type Action = Literal["none", "watch", "sample", "plan", "urgent"]
STATES: tuple[TankState, ...] = ("normal", "unknown", "caution", "alarm")  # worst last
ACTIONS: tuple[Action, ...] = ("none", "watch", "sample", "plan", "urgent")
HEADLINES = dict(zip(ACTIONS, Actions, strict=True))
LINK_PATIENCE = timedelta(seconds=60)  # a link that comes straight back has lost nothing
QUEUE_PATIENCE = timedelta(minutes=15)  # for a run to be analysed
# The assessment has weighed what it found in the readings itself, and the others spoil no gas value.
HARMLESS_FAULTS = ("reading", "clock", "certificate")
LAB_STALE_AFTER = timedelta(days=400)  # for a tank with no monitor: a yearly sample, a little late


class TankProfile(Struct, frozen=True, dict=True):
    """What people have said about a tank."""

    own_limits: TankLimits = DEFAULT  # while these are the default, the kind chooses them
    kind: TankKind = USUAL

    @cached_property
    def rules(self) -> Rules:
        return rules_of(self.kind)

    @cached_property
    def limits(self) -> TankLimits:
        own, rules = self.own_limits, self.rules
        gases, source = (
            (rules.limits, rules.source) if own.gases == DEFAULT.gases else (own.gases, own.source)
        )
        return TankLimits({**gases, **rules.added, **gases}, source, own.oil_t)

    def with_limits(self, new: TankLimits) -> TankProfile:
        """Whatever is left as the kind has it goes on following the kind."""
        gases = {gas: limit for gas, limit in new.gases.items() if limit != self.rules.added.get(gas)}
        own = (
            DEFAULT
            if (gases, new.source) == (self.rules.limits, self.rules.source)
            else TankLimits(gases, new.source)
        )
        return structs.replace(self, own_limits=structs.replace(own, oil_t=new.oil_t))


class Advice(NamedTuple):
    action: Action
    reason: Message


def rank(advice: Iterable[Advice]) -> int:
    return max((ACTIONS.index(action) for action, _ in advice), default=0)


class Verdict(Struct, frozen=True, omit_defaults=True):
    state: TankState
    advice: tuple[Advice, ...] = ()  # the most pressing first
    diagnosis: Diagnosis | None = None  # of the gas in alarm
    pending: list[str] = []  # gases that wait for a second reading
    doubts: tuple[Message, ...] = ()  # on the data; they are among the advice too
    believed: datetime | None = None  # the monitor's last reading that was not known to be bad
    energy_kj_kl: float = 0.0  # of the gas in alarm, which ranks tanks that share an action
    notes: tuple[Message, ...] = ()  # which change neither the state nor the action

    @property
    def action(self) -> Action:
        return self.advice[0].action if self.advice else "none"

    @property
    def reasons(self) -> list[Message]:
        return [reason for _, reason in self.advice] or [Reasons.QUIET()]

    @property
    def fault(self) -> str | None:
        return self.diagnosis.fault if self.diagnosis else None


def with_findings(
    verdict: Verdict, alarms: Sequence[Alarm], advice: Iterable[Advice], doubts: Sequence[Advice]
) -> Verdict:
    """Doubt never improves a state, and leaves no tank normal."""
    states: list[TankState] = [verdict.state, "unknown" if doubts else "normal", *(a.level for a in alarms)]
    advice = [*verdict.advice, *advice] or [Advice("sample", alarm.reason) for alarm in alarms]
    ranked = sorted([*advice, *doubts], key=lambda each: -ACTIONS.index(each.action))
    doubted = (*verdict.doubts, *(reason for _, reason in doubts))
    return structs.replace(verdict, state=max(states, key=STATES.index), advice=tuple(ranked), doubts=doubted)


class Contact(NamedTuple):
    """What is known of a tank's data at one moment, beyond its readings."""

    now: datetime
    read: datetime | None  # its latest reading
    stale_after: timedelta
    faults: Sequence[InstrumentFault] = ()  # of the tank and its monitor
    waiting_since: datetime | None = None  # the arrival of a run that is not analysed yet

    @property
    def is_stale(self) -> bool:
        return self.read is None or abs(self.now - self.read) > self.stale_after

    def doubts(self) -> Iterator[Message]:
        if self.is_stale:
            yield Reasons.SILENT(since=self.read) if self.read else Reasons.NO_READING()
        if self.waiting_since and abs(self.now - self.waiting_since) > QUEUE_PATIENCE:
            yield Reasons.NOT_ANALYSED(since=self.waiting_since)
        for fault in self.faults:
            passing = fault.kind == "link" and abs(self.now - fault.time) < LINK_PATIENCE
            if fault.kind not in HARMLESS_FAULTS and not passing:
                yield Reasons.INSTRUMENT_FAULT(fault=fault.text)


def verdict_now(last: Verdict | None, alarms: Sequence[Alarm], contact: Contact) -> Verdict:
    """From the verdict on the last reading, if the readings have been assessed, and what is known since."""
    doubts = [*contact.doubts(), *([Reasons.NOT_ASSESSED()] if last is None and contact.read else [])]
    return with_findings(last or Verdict("unknown"), alarms, (), [Advice("sample", each) for each in doubts])
