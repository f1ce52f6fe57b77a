"""Running the shell examples of a page of the manual, one after another."""

import os
import pty
import re
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.helpers import DGAMON, PATIENCE_S


def shell_examples(text):
    """Each line of a block with no other language, and each command that stands in a sentence."""
    found = []
    for language, block, inline in re.findall(r"```(\w*)\n(.*?)```|`([^`]+)`", text, re.S):
        if language not in ("toml", "csv"):
            found += [re.sub(r"\s+#.*", "", line) for line in block.splitlines() if line.strip()]
        if re.match(r"(sudo|dgamon|make|pip) ", inline):
            found.append(inline)
    return found


class Examples:
    """Each call takes the page's next example. `here` has what stands in for a port, a path or a date."""

    def __init__(self, page, folder, **environment):
        self.left, self.folder, self.here = shell_examples(page.read_text()), folder, {}
        path = f"{Path(DGAMON).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = {name: value for name, value in os.environ.items() if name != "DGAMON_DATA"}
        self.environment |= {"PATH": path, "DGAMON_LANG": "en", "TZ": "UTC", **environment}

    def run(self, name, *expected, status=0):
        with self._start(name, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            output = process.stdout.read()
        return _checked(process, output, expected, status)

    def interrupt(self, name, *expected, meanwhile=lambda output: None):
        """For a command that stays: Ctrl-C, once it has printed the last of `expected`."""
        with self._start(name, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            output = ""
            try:
                while not re.search(expected[-1], output) and (line := process.stdout.readline()):
                    output += line
                meanwhile(output)
            finally:
                process.send_signal(signal.SIGINT)
            output += process.stdout.read()
        return _checked(process, output, expected, 0)

    def answer(self, name, answers, *expected):
        """On a terminal. A question that does not begin with a key of `answers` gets its default."""
        ours, theirs = pty.openpty()
        with self._start(name, stdin=theirs, stdout=theirs, stderr=theirs) as process:
            os.close(theirs)
            output = ""
            with os.fdopen(ours, "r+b", 0) as terminal, suppress(OSError):  # how a terminal ends
                while chunk := terminal.read(4096):
                    output += chunk.decode()
                    question = output.rpartition("\n")[2]
                    if question.endswith(": "):
                        assert output.count(f"\n{question}") < 2, output
                        known = (text for key, text in answers.items() if re.match(rf"{key}\b", question))
                        terminal.write(f"{next(known, '')}\n".encode())
        return _checked(process, output, expected, 0)

    @contextmanager
    def _start(self, name, **streams):
        line = self.left.pop(0).removeprefix("sudo ")
        assert re.match(rf"(\S*dgamon )?{name}\b", line), f"the page has `{line}`, the test `{name}`"
        for theirs, ours in self.here.items():
            line = line.replace(theirs, str(ours))
        place = {"cwd": self.folder, "env": self.environment, "start_new_session": True}
        process = subprocess.Popen(f"exec {line}", shell=True, text=True, **place, **streams)
        # With its children, or a command that never prints what is expected would hang the test.
        (timer := threading.Timer(PATIENCE_S, os.killpg, (process.pid, signal.SIGKILL))).start()
        try:
            with process:
                yield process
        finally:
            timer.cancel()


def _checked(process, output, expected, status):
    print(f"$ {process.args}\n{output}")
    assert process.returncode == status
    assert not [pattern for pattern in expected if not re.search(pattern, output)]
    return output
