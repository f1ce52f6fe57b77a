"""The site's own command."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dgamon.device.host import lock
from dgamon.device.store.outputs import COMMAND_BOOT
from tests.device.outputs.alarm_changes import change
from tests.helpers import refusal, wait_for
from tests.sites import patched

NASTY = "$(touch owned); `x` 'a\" -b"


def script(site, text):
    path = site.folder / "relay"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return ["./relay"]


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def test_it_runs_for_real_news_only_and_names_stay_text(site):
    site.start(tanks=[NASTY])
    change(site, "cleared", change(site, "raised", tank=NASTY, gas="CO"))  # before it was switched on
    site.stop()
    run = script(site, 'cat >> input; printf "%s\\n" "$DGAMON_CHANGE $DGAMON_GAS $DGAMON_TANK $1" >> calls')
    site.start(tanks=[NASTY], command={"run": [*run, "$HOME"]})
    site.record({}, {"C2H2": 30}, tank=NASTY)
    raised = site.time
    site.record({"C2H2": 30}, tank=NASTY)
    calls = site.folder / "calls"
    assert wait_for(lambda: lines(calls))[0] == f"raised C2H2 {NASTY} $HOME"
    wait_for(lambda: "escalated" in calls.read_text())
    assert site.ask("points", "test-command") == {"worked": True}
    first, *_, last, _ = map(json.loads, lines(site.folder / "input"))
    assert (first["tank"], first["time"]) == (NASTY, raised.isoformat())
    assert (last["worst"], last["state"]) == ("alarm", "alarm") and last["action"] in ("plan", "urgent")
    site.stop()

    count = len(lines(calls))
    site.ask("alarms", "clear", *(alarm["id"] for alarm in site.ask("alarms", "list")))
    change(site, "raised", tank=NASTY, gas="CH4", imported=True)
    alarm = change(site, "raised", tank=NASTY, gas="H2")
    change(site, "acknowledged", alarm, acknowledged_by="ann")
    change(site, "cleared", change(site, "muted", alarm, muted_until=datetime.now(UTC) + timedelta(days=1)))
    change(site, "raised", tank=NASTY, gas="CO2")
    site.start(tanks=[NASTY], command={"run": run})
    wait_for(lambda: "CO2" in lines(calls)[-1])
    assert [line.split()[:2] for line in lines(calls)[count:]] == [
        ["cleared", "C2H2"],
        ["raised", "H2"],
        ["raised", "CO2"],
    ]

    with site.store() as db:  # the mute runs out, and the relay must drop
        later = "json_set(CAST(body AS TEXT), '$.alarm.muted_until', '2020-01-01T00:00:00Z')"
        db.execute(f"UPDATE alarm_changes SET body = {later}")
    wait_for(lambda: lines(calls)[-1].startswith("cleared H2"))
    assert not (site.folder / "owned").exists()


def test_a_command_that_hangs_or_fails_is_a_fault_and_is_tried_again(site):
    run = script(site, "sleep 1000 & echo $! > pid; wait")
    site.start(command={"run": run, "timeout_s": 1, "attempts": 1})
    change(site, "raised", gas="H2")
    wait_for(lambda: "more than 1 s, for T1 H2 alarm raised" in site.faults().get("output command", ""))
    assert "notifications that wait: 1" in site.faults()["output command"]
    for pid in lines(site.folder / "pid"):
        status = Path(f"/proc/{pid}/status")
        wait_for(lambda status=status: "sleeping" not in "".join(lines(status)))
    site.stop()

    script(site, "echo started > pid; sleep 1000")
    site.start(command={"run": run, "timeout_s": 600})
    change(site, "raised", gas="C2H2")
    wait_for(lambda: lines(site.folder / "pid") == ["started"])
    site.stop()  # at once, and the change is not forgotten

    script(site, '[ -e tried ] && echo "$DGAMON_GAS" >> sent; touch tried; [ -e sent ]')
    site.start(command={"run": run})
    wait_for(lambda: lines(site.folder / "sent") == ["H2", "C2H2"] and not site.faults())
    script(site, "yes | head -c 1000000 >&2; echo no signal >&2; exit 3")
    assert "no signal" in refusal("points", "test-command", "--data", site.folder)


def test_it_goes_on_after_a_mended_store_has_lost_its_latest_changes(site):
    settings = {"command": {"run": script(site, 'echo "$DGAMON_CHANGE $DGAMON_GAS" >> calls')}}
    site.start(**settings)
    alarm = change(site, "raised", gas="H2")
    change(site, "cleared", alarm, muted_until=datetime.now(UTC) + timedelta(days=1))
    change(site, "raised", gas="CO")
    wait_for(lambda: len(lines(site.folder / "calls")) == 2)
    site.ask("points", "test-command")  # by when its marks are written
    site.stop()
    with site.store() as db:
        db.execute("UPDATE alarm_changes SET body = x'00' WHERE id > 1")
    site.start(**settings)
    for gas in "CH4", "C2H2":  # under the numbers of the lost ones
        change(site, "raised", gas=gas)
    site.ask("points", "test-command")
    assert lines(site.folder / "calls")[3:] == ["raised CH4", "raised C2H2", "test "]


def test_it_hears_of_a_monitor_that_falls_silent_on_a_suspicious_reading(site):
    settings = {"command": {"run": script(site, 'echo "$DGAMON_CHANGE $DGAMON_GAS" >> calls')}}
    site.start(**settings)
    site.record({}, {"C2H2": 2.2})
    site.stop()
    assert not site.ask("alarms", "list")
    site.start(stale_after_h=1e-5, **settings)
    assert wait_for(lambda: lines(site.folder / "calls"))[0] == "raised C2H2"


def test_after_a_reboot_it_hears_what_stands_and_after_a_restart_it_does_not(site):
    settings = {"tanks": ["T1", "T2"], "command": {"run": script(site, "cat >> input"), "unknown": False}}

    def heard():
        site.ask("points", "test-command")  # which comes after all that waits
        told = map(json.loads, lines(site.folder / "input"))
        return [(each["change"], each["tank"], each["worst"]) for each in told if each["change"] != "test"]

    site.start(**settings)
    change(site, "raised", gas="CO")
    before = wait_for(heard)
    site.stop()
    site.start(**settings)
    assert heard() == before
    site.stop()
    with site.store() as db:
        COMMAND_BOOT.write(db, "an earlier one")
    site.start(**settings)
    assert heard() == [*before, ("standing", "T1", before[0][2])]
    assert before[0][2] != "none"


def test_its_words_follow_the_sites_language_and_zone_and_its_time_stays_in_utc(site, tmp_path):
    code = """
import dgamon.core.locale as locale, types
marking = types.SimpleNamespace(gettext="中{}".format, pgettext=lambda kind, text: text)
locale.translations = lambda language, real=locale.translations: marking if language == "zh" else real("en")
"""
    config = site.configure(command={"run": script(site, "cat >> input"), "unknown": False})
    config.write_text(f'language = "zh"\ntime_zone = "Asia/Shanghai"\n{config.read_text()}')
    site.processes.start("run", "--config", config, env=os.environ | patched(tmp_path, code))
    wait_for(lambda: lock.listening(site.folder) is not None)
    site.record({}, {"C2H2": 30}, {"C2H2": 30})
    told = json.loads(wait_for(lambda: lines(site.folder / "input"))[0])
    assert told["reason"].startswith("中") and "UTC+8" in told["reason"]
    assert told["time"].endswith("+00:00") and told["change"] == "raised"
