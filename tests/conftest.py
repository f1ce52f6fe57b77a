import os
import shutil
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.helpers import SHARED, Processes, need

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")
# A background job ignores Ctrl-C, and so would the commands that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Whatever this machine's are. A test of another language or zone sets its own.
os.environ.pop("DGAMON_LANG", None)
os.environ["TZ"] = "UTC"
time.tzset()


@pytest.fixture(scope="session")
def data():
    need("the shared data (../shared, or DGAMON_SHARED)", (SHARED / "data").is_dir())
    return SHARED / "data"


@pytest.fixture
def mbpoll():
    need("Debian's mbpoll", shutil.which("mbpoll"))


@pytest.fixture
def weka():
    jar = Path("/usr/share/java/weka.jar")
    need("Debian's weka", jar.exists() and shutil.which("java"))
    return jar


@pytest.fixture
def git():
    need("git, and a checkout", shutil.which("git") and (Path(__file__).parents[1] / ".git").exists())


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def processes(stack, tmp_path):
    return Processes(stack, tmp_path)
