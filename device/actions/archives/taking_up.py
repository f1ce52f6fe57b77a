"""Putting a restored database in use. Hold the daemon's lock."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from dgamon.core.errors import InputError
from dgamon.core.messages.keeping import Keeping
from dgamon.device.actions.assessing import reassess_outdated
from dgamon.device.host.files import exists
from dgamon.device.store import carrying
from dgamon.device.store.alarms import all_alarms
from dgamon.device.store.database import FILE_NAME, READ_ERRORS, Database, is_lost, open_database, transaction
from dgamon.device.store.events import add_event
from dgamon.device.store.incidents import carry_incidents
from dgamon.device.store.password import present_hash, store_hash, stored_hash
from dgamon.device.store.repair import swap_in, waiting_restores
from dgamon.device.store.results import tank_names


def take_up_restored(folder: Path) -> None:
    """Nothing writes to the present store now, so all that it has gained since the backup can be kept."""
    for incoming in waiting_restores(folder):
        present, has_store = present_hash(folder), exists(folder / FILE_NAME) and not is_lost(folder)
        with Database(incoming) as new:
            carrying.doubt_tanks(new, _carry_over(folder, new) if has_store else None)
            reassess_outdated(new)
            with transaction(new):
                if present or stored_hash(new):
                    news = Keeping.PASSWORD_KEPT if present else Keeping.PASSWORD_RESTORED
                    store_hash(new, present or stored_hash(new))
                    add_event(new, None, "restore", news())
        swap_in(folder, incoming, incoming.parent)


def _carry_over(folder: Path, new: Database) -> list[str] | None:
    """Returns the tanks that were in use. The present store may be damaged, so each part stands alone."""

    def attempt[T](step: Callable[[], T]) -> T | None:
        try:
            with transaction(new):
                return step()
        except (InputError, *READ_ERRORS) as error:
            add_event(new, None, "restore", Keeping.NOT_CARRIED(error=str(error)))
            return None

    with ExitStack() as stack:
        if not (old := attempt(lambda: stack.enter_context(open_database(folder)))):
            return None
        attempt(lambda: carrying.carry_tanks(old, new))
        alarmed = attempt(lambda: carrying.carry_alarms(old, new)) or set()
        attempt(lambda: carry_incidents(old, new))
        runs = attempt(lambda: carrying.carry_runs(old, new)) or {}
        from dgamon.device.actions.tanks import keep_alarms  # half a megabyte that few daemons need

        with transaction(new):
            carrying.reveal_tanks(new)
            for tank in {*alarmed, *runs}.intersection(tank_names(new)):
                keep_alarms(new, tank)
            standing = sum(not alarm.cleared for alarm in all_alarms(new))
            add_event(new, None, "restore", Keeping.CARRIED(runs=sum(runs.values()), alarms=standing))
        return attempt(lambda: tank_names(old, configured=True))
