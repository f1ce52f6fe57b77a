"""How a long job tells its caller how far it is."""

from collections.abc import Callable

type Progress = Callable[[int, int], None]  # done, and total


def no_progress(done: int, total: int) -> None:
    pass
