"""What happened, who did what, and when."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from dgamon.device.store.alarms import StoredAlarm
from dgamon.device.store.database import Database
from dgamon.device.store.events import event_kinds
from dgamon.device.store.logbook import Window, changes_of, newest_alarms, newest_events
from dgamon.device.store.work import work_on
from dgamon.device.views.incidents import listed
from dgamon.device.views.query import Query

ROWS = 200


def log(db: Database, query: Query) -> dict[str, object]:
    """One page of each list, the newest first. `more` names the lists that have a further page."""
    tank, rows = query.tank, query.rows or ROWS
    window = Window(rows + 1, rows * (query.page - 1))
    lists: dict[str, Sequence[object]] = {
        "incidents": listed(db, tank, ended_too=True)[::-1][window.skip_rows :],
        "alarms": _with_changes(db, newest_alarms(db, window, tank)),
        "lab": newest_events(db, window, "lab", tank),
        "work": work_on(db, tank)[::-1][window.skip_rows :] if tank else [],
        "events": newest_events(db, window, query.kind, tank if query.own else None),
    }
    return {name: found[:rows] for name, found in lists.items()} | {
        "more": [name for name, found in lists.items() if len(found) > rows],
        "kinds": event_kinds(db),
    }


def _with_changes(db: Database, alarms: list[StoredAlarm]) -> list[dict[str, object]]:
    changes = defaultdict(list)
    for each in changes_of(db, [alarm.id for alarm in alarms]):
        after = {"level": each.alarm.level, "muted_until": each.alarm.muted_until}
        changes[each.alarm.id].append({"kind": each.kind, "time": each.time, "user": each.user, **after})
    return [structs.asdict(alarm) | {"changes": changes[alarm.id]} for alarm in alarms]
