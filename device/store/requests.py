"""'Measure now' requests, from the command line to the daemon."""

from dgamon.device.store.database import Database


def add_request(db: Database, tank: str) -> None:
    db.execute("INSERT OR IGNORE INTO requests VALUES (?)", (tank,))


def waiting_requests(db: Database, monitor: str) -> list[tuple[str, int]]:
    """The name and number of each tank that is asked for."""
    query = "SELECT name, number FROM requests JOIN tanks ON name = tank WHERE monitor = ?"
    return db.execute(query, (monitor,)).fetchall()


def remove_request(db: Database, tank: str) -> None:
    db.execute("DELETE FROM requests WHERE tank = ?", (tank,))
