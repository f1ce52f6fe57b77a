"""Forwarding to Mosquitto, read by mosquitto_sub."""

import json
import os
import shutil
import signal
import subprocess
from datetime import timedelta

import pytest

from dgamon.device.store.database import last_id
from dgamon.device.store.outputs import MQTT_CHANGE, MQTT_RESULT
from tests.device.outputs.broker import MOSQUITTO, Broker
from tests.device.outputs.fleet import gather_fleet, result_ids
from tests.device.outputs.site import ARC
from tests.helpers import need, refusal, wait_for


@pytest.fixture
def broker(site):
    need("Debian's mosquitto and mosquitto-clients", MOSQUITTO and shutil.which("mosquitto_sub"))
    return Broker(site.stack, site.folder)


def listen(site, broker, *options):
    subprocess.run(broker.subscriber("-E", *options), check=True)  # its session exists from here on
    return site.run(*broker.subscriber(*options))


def bodies(office, kind, tank="T1"):
    """Each once, as a reader tells by the id."""
    return list(
        {
            each["body"]["id"]: each["body"] for each in office.all(topic=f"dgamon/north/{tank}/{kind}")
        }.values()
    )


def wait_until_forwarded(site):
    def done():
        with site.store() as db:
            sent = MQTT_RESULT.read(db), MQTT_CHANGE.read(db)
            return sent == (last_id(db, "results"), last_id(db, "alarm_changes"))

    wait_for(done)


def test_nothing_is_lost_to_an_outage_a_kill_or_a_clock_jump(site, broker):
    settings = {"tanks": ["T1", "a/b#+"], "mqtt": {"broker": broker.address, "site": "north", "tls": False}}
    site.time -= timedelta(days=7)
    broker.start()
    office = listen(site, broker)
    site.start(**settings)
    office.expect(topic="dgamon/north/online", body=True)
    site.record(tank="a/b#+")
    result = office.expect(topic="dgamon/north/a%2Fb%23%2B/result")["body"]
    assert (result["site"], result["tank"], result["ppm"]["C2H2"]) == ("north", "a/b#+", 0.75)
    wait_until_forwarded(site)
    office.close()

    broker.stop()
    wait_for(lambda: "messages wait in the store" in site.faults().get("output mqtt", ""))
    site.record({}, step=timedelta(days=-4000))
    site.time += timedelta(days=4000)
    site.record(*[{}] * (7 * 24), ARC, ARC, step=timedelta(hours=1))
    site.daemon.kill()
    site.daemon.wait()
    site.start(**settings)
    broker.start()
    wait_until_forwarded(site)
    office = site.run(*broker.subscriber())  # not `listen`, whose first client would take what is queued
    wait_for(lambda: len(bodies(office, "result")) == 171)
    assert {body["time"] for body in bodies(office, "result")} == {
        r["time"] for r in site.ask("export", "--tank=T1")
    }
    assert any((b["kind"], b["alarm"]["gas"]) == ("raised", "C2H2") for b in bodies(office, "alarm"))
    wait_for(lambda: not site.faults())

    # Sent again, as after a lost acknowledgement, they have the same ids.
    before = len(office.all(topic="dgamon/north/T1/result"))
    with site.store() as db:
        MQTT_RESULT.write(db, MQTT_RESULT.read(db) - 2)
    wait_for(lambda: len(office.all(topic="dgamon/north/T1/result")) == before + 2)
    assert len(bodies(office, "result")) == 171

    site.ask("points", "force", "--tank=T1", "H2=999")
    wait_for(lambda: bodies(office, "state")[-1]["points"]["H2"]["test"])
    late = site.run(*broker.subscriber("-i", "late"))
    points = late.expect(topic="dgamon/north/T1/state")["body"]["points"]
    assert [points[name]["value"] for name in ("state", "alarm", "C2H2", "H2", "O2")] == [
        "alarm",
        True,
        90,
        999,
        None,
    ]
    assert [points[name]["quality"] for name in ("C2H2", "O2")] == ["good", "invalid"]
    assert all(body["ppm"]["H2"] != 999 for body in bodies(office, "result"))

    late.expect(topic="dgamon/north/online", body=True)
    os.kill(site.child("mqtt"), signal.SIGKILL)
    late.expect(topic="dgamon/north/online", body=False)
    late.expect(topic="dgamon/north/online", body=True)
    site.stop()
    late.expect(topic="dgamon/north/online", body=False)


def test_history_may_be_left_behind_and_the_old_protocol_used(site, broker):
    broker.start()
    office = listen(site, broker)
    site.start()
    site.record({"H2": 1})
    site.stop()
    site.start(
        mqtt={"broker": broker.address, "site": "north", "tls": False, "history": False, "version": "3.1.1"}
    )
    site.record({"H2": 2})
    assert office.expect(topic="dgamon/north/T1/result")["body"]["ppm"]["H2"] == 2


def test_a_renamed_or_removed_tank_leaves_no_retained_state(site, broker):
    def retained_tanks():
        everything = *broker.address_options, "-t", "dgamon/north/+/state", "--retained-only", "-W", "1"
        done = subprocess.run(["mosquitto_sub", *everything, "-F", "%t"], capture_output=True, text=True)
        return sorted(topic.split("/")[2] for topic in done.stdout.splitlines())

    mqtt = {"broker": broker.address, "site": "north", "tls": False}
    broker.start()
    site.start(tanks=["T1", "T2", "T3", "T4"], mqtt=mqtt)
    site.record(tank="T2")
    site.record({}, ARC, ARC, tank="T3")
    wait_for(lambda: retained_tanks() == ["T1", "T2", "T3", "T4"])
    site.ask("tanks", "rename", "T1", "a/b")
    wait_for(lambda: retained_tanks() == ["T2", "T3", "T4", "a%2Fb"])
    site.stop()
    site.ask("tanks", "rename", "T2", "Red")
    site.start(tanks=["a/b", "Red"], mqtt=mqtt)
    wait_for(lambda: retained_tanks() == ["Red", "T3", "a%2Fb"])  # the alarms of T3 stand


def test_tls_credentials_and_a_broker_that_refuses(site, broker):
    need("openssl", shutil.which("openssl"))
    folder = site.folder
    for name in "broker", "other", "north":
        request = f"req -x509 -newkey ed25519 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run(
            ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
            cwd=folder,
            check=True,
            capture_output=True,
        )
    subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "users", "north", "s3cret"], check=True)
    lines = [f"certfile {folder}/broker.pem", f"keyfile {folder}/broker.key", f"cafile {folder}/north.pem"]
    broker.configure(
        *lines, "require_certificate true", f"password_file {folder}/users", f"acl_file {folder}/acl"
    )
    (folder / "acl").write_text("pattern readwrite dgamon/%u/online\npattern readwrite dgamon/%u/+/state\n")
    broker.start()
    mqtt = {"broker": broker.address, "site": "north", "username": "north", "password_file": "password"}
    mqtt |= {"ca_file": "broker.pem", "cert_file": "north.pem", "key_file": "north.key"}
    assert "password: No such file" in refusal("run", "--config", site.configure(mqtt=mqtt))
    (folder / "password").write_text("wrong\n")
    assert "matching" in refusal("run", "--config", site.configure(mqtt=mqtt | {"key_file": "other.key"}))

    def fault_says(words):
        wait_for(lambda: words in site.faults().get("output mqtt", ""))

    site.start(mqtt=mqtt | {"ca_file": "other.pem"})
    fault_says("certificate verify failed")
    site.record()
    site.stop()
    site.start(mqtt=mqtt)
    fault_says("refuses the connection")
    (folder / "password").write_text("s3cret\r\n")
    fault_says("refuses messages")  # so the result is not taken for delivered

    site.stop()
    broker.stop()
    (folder / "acl").write_text("pattern readwrite dgamon/%u/#\n")
    broker.start()
    files = "--cafile", folder / "broker.pem", "--cert", folder / "north.pem", "--key", folder / "north.key"
    office = listen(site, broker, "-u", "north", "-P", "s3cret", *files)
    site.start(mqtt=mqtt)
    assert office.expect(topic="dgamon/north/T1/result")["body"]["ppm"]["H2"] == 14.5
    assert "s3cret" not in str(site.ask("events"))


def test_two_computers_with_one_name_are_told_so(site, broker):
    broker.start()
    site.start(mqtt={"broker": broker.address, "site": "north", "tls": False})
    site.run(*broker.subscriber("-i", "dgamon-north"))
    wait_for(lambda: "the same `site`" in site.faults().get("output mqtt", ""))


def test_two_hundred_sites_on_one_broker(site, broker):
    office, _ = gather_fleet(site, broker, site_count=200, result_count=3)
    assert len(result_ids(office)) == 600
    topics = {each["topic"] for each in office.heard}
    assert topics == {
        f"dgamon/site{n}/{end}"
        for n in range(200)
        for end in ("online", "T1/incidents", "T1/state", "T1/result")
    }


def test_an_incident_is_retained_with_its_origin(site, broker):
    def retained(topic):
        options = *broker.address_options, "-t", f"dgamon/north/T1/{topic}", "-C", "1", "-W", "2"
        return json.loads(subprocess.run(["mosquitto_sub", *options], capture_output=True).stdout or "{}")

    broker.start()
    site.start(mqtt={"broker": broker.address, "site": "north", "tls": False})
    site.record({}, ARC, ARC)
    wait_for(lambda: retained("state").get("points", {}).get("state", {}).get("value") == "alarm")
    assert retained("state")["points"]["origin"]["value"] == "transformer"
    assert retained("incidents")["incidents"] == site.ask("incidents")
    assert site.ask("incidents")[0]["gases"][0] == "C2H2"


def test_a_new_prefix_or_site_leaves_no_retained_state_under_the_old(site, broker):
    def retained():
        everything = *broker.address_options, "-t", "+/+/T1/+", "--retained-only", "-W", "1", "-F", "%t"
        return set(
            subprocess.run(["mosquitto_sub", *everything], capture_output=True, text=True).stdout.split()
        )

    broker.start()
    for prefix, name in ("dgamon", "north"), ("grid", "south"):
        site.start(mqtt={"broker": broker.address, "prefix": prefix, "site": name, "tls": False})
        topics = {f"{prefix}/{name}/T1/{kind}" for kind in ("state", "incidents")}
        wait_for(lambda topics=topics: retained() == topics)
        site.stop()
