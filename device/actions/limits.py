"""Setting a tank's absolute limits."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from dgamon.core.alarms.limits import NO_LIMIT, Limit, TankLimits
from dgamon.core.gases import in_gas_order
from dgamon.core.messages import Message
from dgamon.core.messages.alarms import LimitNotes
from dgamon.device.actions.assessing import assessing, store_changes
from dgamon.device.store.alarm_state import write_limits
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.tanks import stored_tanks


def set_limits(
    db: Database, tanks: Sequence[str], change: Callable[[TankLimits], TankLimits], user: str
) -> None:
    with transaction(db):
        for tank in tanks:
            with assessing(db, tank) as assessor:
                profile = assessor.profile.with_limits(change(old := assessor.profile.limits))
                new, changed = profile.limits, assessor.change_profile(profile)
                store_changes(db, tank, datetime.now(UTC), changed)
                write_limits(db, tank, assessor.profile)
            changes = [
                LimitNotes.SET_GAS(gas=gas, old=_pair(was), new=_pair(now))
                for gas in in_gas_order([*old.gases, *new.gases])
                if (was := old.gases.get(gas, NO_LIMIT)) != (now := new.gases.get(gas, NO_LIMIT))
            ] + [LimitNotes.SET_OIL(oil_t=new.oil_t)] * (new.oil_t != old.oil_t)
            news = LimitNotes.SET(user=user, tank=tank, changes=changes or LimitNotes.SET_NOTHING())
            add_event(db, None, "limits", news)
            set_fault(db, stored_tanks(db)[tank].monitor, "limits", None, tank)


def _pair(limit: Limit) -> Message:
    caution, alarm = limit.words
    return LimitNotes.PAIR(caution=caution, alarm=alarm)
