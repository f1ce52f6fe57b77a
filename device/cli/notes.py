"""What the readers of files remark on, such as a column that was skipped."""

import logging

from dgamon.device.cli.output import print_note


class _NotePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_note(record.getMessage())


def print_logged_notes() -> None:
    """The readers log their notes, and a command sets up no log."""
    logging.lastResort = _NotePrinter(logging.WARNING)
