"""Which model is in use, as `model` and `incidents` both print it."""

from dgamon.core.messages import Words, tr
from dgamon.core.times import time_text, zone_name
from dgamon.device.cli.output import print_answer, print_json, print_table
from dgamon.device.store.installed_models import SHIPPED, Installed


def print_installed(listed: list[Installed], as_json: bool) -> None:
    if as_json:
        print_json(listed)
        return
    in_use = tr(t"in use")
    rows = [["-", SHIPPED, "-", "" if any(each.in_use for each in listed) else in_use]]
    rows += [[time_text(each.time), each.version, each.user, in_use * each.in_use] for each in listed]
    print_table([t"time ({zone_name()})", t"version", t"by", t"state"], rows, "<")


def print_change(model: Words, unchanged: Words, version: str, previous: str, as_json: bool) -> None:
    """`model` names the kind of model and its version."""
    lines = [t"{model} is now in use, in place of {previous}.", unchanged]
    said = [t"{model} is already in use."] if version == previous else lines
    print_answer(as_json, {"version": version, "previous": previous}, *said)
