"""`dgamon page`: the page with no daemon, on this computer and from another."""

import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import DGAMON, ask, dgamon, need, refusal, wait_for
from tests.pages import fill, served_alone, story

DEVICE, LAPTOP = "192.0.2.1", "192.0.2.2"  # exist only inside the test's own namespaces
STATUS_OF = """
import base64, http.client, sys
address, path, *password = sys.argv[1:]
connection = http.client.HTTPConnection(address, timeout=60)
secrets = (base64.b64encode(f":{each}".encode()).decode() for each in password)
connection.request("GET", path, headers={"Authorization": f"Basic {each}" for each in secrets})
print(connection.getresponse().status)
"""


def test_it_shows_an_imported_history_and_changes_nothing(processes):
    folder, history = processes.folder / "store", processes.folder / "history.csv"
    readings = list(story("D2", days=30, onset_day=20))
    rows = [["tank", "time", *readings[0][1]], *(["A", time, *ppm.values()] for time, ppm in readings)]
    history.write_text("\n".join(",".join(map(str, row)) for row in rows))
    folder.mkdir()
    dgamon("import", history, "--data", folder)
    events = ask("events", "--data", folder)
    client, page = served_alone(processes, folder)
    site = client.api("overview")
    assert [(tank["name"], tank["state"]) for tank in site["tanks"]] == [("A", "alarm")]
    assert (site["daemon_running"], site["faults"]) == (False, [])
    assert len(client.api("trends", tank="A")["time_s"]) == len(readings)
    assert client.get("/", headers={"Host": "evil.example"}).status == 421
    page.send_signal(signal.SIGINT)
    assert page.wait(60) == 0
    assert ask("events", "--data", folder) == events


def test_it_names_what_it_cannot_use(tmp_path):
    assert "holds no dgamon.db" in refusal("page", "--data", tmp_path)
    fill(tmp_path, "T", [])
    assert "address and port" in refusal("page", "--data", tmp_path, "--listen=8280")
    assert "lost.pem: No such file" in refusal("page", "--data", tmp_path, "--certificate=lost.pem")
    with socket.create_server(("127.0.0.1", 0)) as other:
        listen = f"--listen=127.0.0.1:{other.getsockname()[1]}"
        assert "in use; choose another with --listen" in refusal("page", "--data", tmp_path, listen)


@pytest.fixture
def computers(stack):
    """Two network namespaces with a cable between them, and to nothing else. Gives a prefix for each."""
    need("iproute2 and util-linux", all(map(shutil.which, ("ip", "unshare", "nsenter"))))
    own_network = ["unshare", "--map-root-user", "--net"]
    need("the right to make namespaces", subprocess.run([*own_network, "true"]).returncode == 0)

    def computer(*prefix):
        pid = stack.enter_context(subprocess.Popen([*prefix, "cat"], stdin=subprocess.PIPE)).pid
        wait_for(lambda: Path(f"/proc/{pid}/comm").read_text() == "cat\n")
        return pid, ["nsenter", f"--target={pid}", "--user", "--net", "--preserve-credentials"]

    _, device = computer(*own_network)
    pid, laptop = computer(*device, "unshare", "--net")
    subprocess.run([*device, *f"ip link add cable type veth peer cable netns {pid}".split()], check=True)
    for prefix, address in (device, DEVICE), (laptop, LAPTOP):
        steps = f"address add {address}/24 dev cable\nlink set cable up\nlink set lo up\n"
        subprocess.run([*prefix, "ip", "-batch", "-"], input=steps, text=True, check=True)
    return device, laptop


def test_another_computer_needs_the_password_and_cannot_reach_loopback(computers, stack, tmp_path):
    device, laptop = computers
    fill(tmp_path, "T", story(days=1))

    def serve(*options):
        command = [*device, DGAMON, "page", "--data", tmp_path, *options]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
        stack.callback(process.terminate)
        assert "The page is at" in process.stdout.readline()
        return process

    def answer(computer, address, path="/api/status", *password):
        command = [*computer, sys.executable, "-S", "-c", STATUS_OF, address, path, *password]
        done = subprocess.run(command, capture_output=True, text=True)
        return int(done.stdout) if done.stdout else done.stderr.splitlines()[-1].partition(":")[0]

    serve()
    assert answer(device, "127.0.0.1:8280") == 200
    assert answer(laptop, f"{DEVICE}:8280") == "ConnectionRefusedError"
    assert "dgamon password" in serve("--listen=0.0.0.0:8281").stderr.read(100)
    address = f"{DEVICE}:8281"
    assert {answer(laptop, address, path) for path in ("/", "/api/status", "/report")} == {403}
    dgamon("password", "--data", tmp_path, input="the right one")
    assert (answer(laptop, address), answer(laptop, address, "/", "the right one")) == (401, 200)
    assert [answer(laptop, address, "/", f"guess {i}") for i in range(6)] == [401] * 5 + [429]
    assert answer(device, address, "/", "the right one") == 200  # only the guesser waits
