"""Finds every sentence that needs a translation. `make translations` runs this to update the catalogues."""

import ast
import errno
import os
import re
from pathlib import Path
from typing import get_args

import click
import polib

from dgamon.core.alarms.records import AlarmLevel, Period, Rule
from dgamon.core.assessment.verdict import Action, TankState
from dgamon.core.bursts.evaluation import METHODS as BURST_METHODS
from dgamon.core.diagnosis.faults import NAMES
from dgamon.core.diagnosis.ieee import Oxygen
from dgamon.core.kinds import Breathing, Equipment, Fluid
from dgamon.core.lab import Agreement
from dgamon.core.locale import TRANSLATIONS
from dgamon.core.messages import message_id
from dgamon.core.messages.json import CATALOGUES
from dgamon.core.naming.tree import CLASSES, PeakFeatures
from dgamon.core.results import Quality
from dgamon.core.runs import RunKind
from dgamon.device.actions import following, forcing
from dgamon.device.actions.page import NO_PASSWORD
from dgamon.device.cli import main as dgamon
from dgamon.device.settings.outputs import OutputSettings
from dgamon.device.store.alarms import ChangeKind
from dgamon.device.store.repair import LOST
from dgamon.device.store.work import WorkKind
from dgamon.device.views.doctor.checklist import STEPS
from dgamon.drivers.outputs.points import Validity
from tests.helpers import ROOT

CHINESE = TRANSLATIONS / "zh/LC_MESSAGES"
SYSTEM_ERRORS = errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EIO
SYSTEM_ERRORS += errno.ENOSPC, errno.EROFS, errno.EBUSY, errno.ENODEV, errno.EINVAL, errno.EADDRINUSE


def _codes(literal):
    literal = getattr(literal, "__value__", literal)
    return [literal] if isinstance(literal, str) else [c for each in get_args(literal) for c in _codes(each)]


def _calls(*folders):
    for path in (path for folder in folders for path in sorted(folder.rglob("*.py"))):
        yield from (node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.Call))


def _literals(nodes):
    return [node.value for node in nodes if isinstance(node, ast.Constant)]


def _event_kinds():
    logging = [
        call for call in _calls(ROOT / "device") if ast.unparse(call.func) in ("add_event", "set_fault")
    ]
    named = LOST, NO_PASSWORD, forcing.FAULT_KIND, following.FAULT_KIND, "tree", "standard", "blank", "sample"
    named += "name", "waiting"  # of `record_faults`
    outputs = [f"output {name}" for name in OutputSettings.__struct_fields__ if name != "slots"]
    return sorted({*_literals(call.args[2] for call in logging), *named, *outputs})


def _of_click():
    """What click says to users, and not what it says to programmers."""
    calls = [
        call for call in _calls(Path(click.__file__).parent) if ast.unparse(call.func) in ("_", "ngettext")
    ]
    unused = r"[Dd]eprecat|Windows|editor|decl|Bash|UUID|defined twice|Choice\(|Unknown [cs]|start char"
    return sorted({text for call in calls for text in _literals(call.args) if not re.search(unused, text)})


FLAGS = [  # of a peak, and of a gas
    *["fused", "rider", "saturated", "gap", "cut_off", "over_range", "uncertain", "second_look", "hidden"],
    *["misshapen", "unmatched", "imprecise", "unrecorded", "stray"],
]
TERMS = {  # the kinds that `term` and `{x:@kind}` take
    "action": _codes(Action),
    "burst method": BURST_METHODS,
    "agreement": [*_codes(Agreement), "differs"],
    "validity": _codes(Validity),
    "breathing": _codes(Breathing),
    "change": [*_codes(ChangeKind), "unknown", "known", "standing"],
    "check": list(STEPS),
    "clauses": [", "],
    "click": _of_click(),
    "equipment": _codes(Equipment),
    "event": _event_kinds(),
    "fault": list(NAMES.values()),
    "flag": FLAGS,
    "fluid": _codes(Fluid),
    "level": _codes(AlarmLevel),
    "oxygen": _codes(Oxygen),
    "model": ["in use", "adopted", "refused"],
    "peak class": list(CLASSES),
    "peak feature": list(PeakFeatures._fields),
    "period": _codes(Period),
    "quality": _codes(Quality),
    "result": ["pass", "fail", "skip"],
    "rule": _codes(Rule),
    "run": _codes(RunKind),
    "separator": [", ", "; ", " and "],
    "split": ["source", "group"],
    "system": [os.strerror(number) for number in SYSTEM_ERRORS],
    "state": _codes(TankState),
    "work": _codes(WorkKind),
}


def _templates():
    for layer in "core", "drivers", "simulators", "device":
        for path in sorted((ROOT / layer).rglob("*.py")):
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.TemplateStr):
                    strings = [""]
                    for part in node.values:
                        if isinstance(part, ast.Constant):
                            strings[-1] += part.value
                        else:
                            strings.append("")
                    yield message_id(tuple(strings)), path.relative_to(ROOT)


def _help(command):
    yield from (command.help, command.epilog)
    yield from (getattr(option, "help", None) for option in command.params)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _help(command.get_command(context, name))


def sentences():
    """Where each (context, English) is first found."""
    found = {}
    places = [
        *((code.value, catalogue.__name__) for catalogue in CATALOGUES for code in catalogue),
        *_templates(),
        *((text, "help") for text in _help(dgamon) if text),
    ]
    for english, place in places:
        if re.sub(r"\{[^{}]*\}|\s", "", english):
            found.setdefault((None, english), str(place))
    return found | {(kind, code): "" for kind, codes in TERMS.items() for code in codes}


def update():
    """New sentences get an empty translation, and those that are gone are dropped."""
    catalogue = polib.pofile(str(CHINESE / "dgamon.po"), wrapwidth=0)
    known = {(entry.msgctxt, entry.msgid): entry.msgstr for entry in catalogue}
    catalogue[:] = [
        polib.POEntry(msgctxt=context, msgid=english, msgstr=known.get((context, english), ""), comment=place)
        for (context, english), place in sentences().items()
    ]
    catalogue.save()
    for path in CHINESE.glob("*.po"):
        compiled = polib.pofile(str(path))
        compiled.save_as_mofile(str(path.with_suffix(".mo")))
        print(f"{path.name}: {len(compiled.untranslated_entries())} of {len(compiled)} are not translated")


if __name__ == "__main__":
    update()
