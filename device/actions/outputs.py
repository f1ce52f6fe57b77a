"""Preparing the store for the outputs, and keeping each tank's slot."""

from collections.abc import Mapping
from functools import partial

from dgamon.core.errors import InputError
from dgamon.core.messages import Message
from dgamon.core.messages.outputs import Outputs
from dgamon.device.actions.forcing import release, why_over
from dgamon.device.settings.outputs import OutputSettings
from dgamon.device.store import outputs
from dgamon.device.store.alarms import changes_after
from dgamon.device.store.database import Database, transaction
from dgamon.device.store.events import add_event, set_fault
from dgamon.device.store.results import tank_names
from dgamon.device.store.tanks import name_in_store
from dgamon.drivers.outputs.points import MAX_SLOT


def prepare_outputs(db: Database, settings: OutputSettings) -> None:
    """Before acquisition starts, so that no output misses a first reading."""
    _save_slots(db, settings.slots)
    release(db, lambda _: Outputs.RELEASED_BY_START)
    for name in settings.__struct_fields__ - settings.enabled.keys():
        report_output(db, name, None)
    outputs.ENABLED.write(db, list(settings.enabled) or None)
    outputs.IED.write(db, settings.iec61850.name if settings.iec61850 else None)
    outputs.TEST_USER.write(db, None)
    for mark in outputs.MQTT_RESULT, outputs.MQTT_CHANGE:
        if settings.mqtt or mark.read(db):
            outputs.settle_mark(db, mark, history=bool(settings.mqtt and settings.mqtt.history))
    held = {}
    if settings.command:
        outputs.settle_mark(db, outputs.COMMAND_CHANGE)
        waiting = (outputs.COMMAND_HELD.read(db) or {}).items()  # a repair may have lost some
        held = {alarm: n for alarm, n in waiting if [c.id for c in changes_after(db, n - 1, 1)] == [n]}
    else:  # so that switching it on later wakes nobody for old alarms
        for kept in (
            outputs.COMMAND_CHANGE,
            outputs.COMMAND_WAITING,
            outputs.COMMAND_UNKNOWN,
            outputs.COMMAND_TOLD,
        ):
            kept.write(db, None)
    outputs.COMMAND_HELD.write(db, held or None)


def tidy_outputs(db: Database, settings: OutputSettings) -> None:
    """Records what the servers have already seen for themselves: new tanks, and tests that are over."""
    release(db, partial(why_over, db))
    _save_slots(db, settings.slots)
    count = sum(slot > MAX_SLOT for slot in outputs.slots_of(db).values())
    set_fault(db, "", "slots", Outputs.NO_SLOT(count=count, slots=MAX_SLOT) if count else None)


def report_output(db: Database, name: str, trouble: Message | None) -> None:
    set_fault(db, "", f"output {name}", trouble and Outputs.DOWN(name=name, trouble=trouble))


def _save_slots(db: Database, pinned: Mapping[str, int]) -> None:
    """Writes only if there is something new."""
    known, pinned = tank_names(db), {name_in_store(db, tank): slot for tank, slot in pinned.items()}
    if strangers := [tank for tank in pinned if tank not in known]:
        raise InputError(t"outputs.slots names {strangers[0]!r}, but the tanks are {', '.join(known)}")
    if outputs.slots_of(db, pinned) != outputs.stored_slots(db):
        with transaction(db):
            old, new = outputs.stored_slots(db), outputs.slots_of(db, pinned)
            outputs.write_slots(db, new)
            for tank in old.keys() & new.keys():
                if old[tank] != new[tank]:
                    add_event(
                        db, None, "outputs", Outputs.SLOT_MOVED(tank=tank, old=old[tank], new=new[tank])
                    )
