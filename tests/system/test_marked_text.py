"""Nothing that is printed or raised for a person may be English that the catalogue never hears of."""

import ast
import re
from collections import defaultdict

import pytest

from tests.helpers import ROOT

PRINTING = {
    "echo",
    "secho",
    "confirm",
    "prompt",
    "fail",
    "tr",
    "sentence",
    "paragraph",
    "wrapped",
    "shortened",
}
PRINTING |= {"print_line", "print_wrapped", "if_stopped", "progress_bar", "Plain.TEXT"}
SOME_ARGUMENTS = {"print_answer": slice(2, None), "print_table": slice(None, None, 3)}
ERRORS = {"InputError", "ValueError", "UsageError", "BadParameter", "ClickException"}
FOR_PROGRAMS = {"Listening on "}
STYLE = {"fg", "colour"}
# Commands, options, addresses, units, and names that are the same in every language.
NOT_ENGLISH = r"^(sudo |dgamon |journalctl ).*|--[a-z-]+|\w+://|\b(ppm|hex|u?int\d+|red|yellow)\b|\S*[_/]\S*"


def literals(node, assigned, seen=()):
    """The plain strings that can become a part of this expression's text."""
    match node:
        case ast.Constant(str()):
            parts = []
            yield node
        case ast.Name(name) if name not in seen:
            parts, seen = assigned[name], (*seen, name)
        case ast.JoinedStr(parts) | ast.BoolOp(_, parts) | ast.List(parts) | ast.Tuple(parts):
            pass
        case ast.IfExp(_, one, other) | ast.BinOp(one, _, other):
            parts = [one, other]
        case ast.Starred(part) | ast.FormattedValue(part) | ast.ListComp(part) | ast.GeneratorExp(part):
            parts = [part]
        case ast.Call(ast.Attribute(part, "join" | "format" | "strip" | "rstrip" | "upper"), arguments):
            parts = [part, *arguments]
        case _:
            parts = []
    for part in parts:
        yield from literals(part, assigned, seen)


def shown_by(node, errors):
    """The expressions whose words a person reads, and how many words in a row make them English."""
    if isinstance(node, ast.Interpolation):
        return [node.value], 2  # one word may be a code
    if not isinstance(node, ast.Call):
        return [], 0
    whole = ast.unparse(node.func)
    name, named = whole.rpartition(".")[2], [each.value for each in node.keywords if each.arg not in STYLE]
    if name in SOME_ARGUMENTS:
        return [*node.args[SOME_ARGUMENTS[name]], *named], 1
    if {name, whole} & (PRINTING | errors):
        return [*node.args, *named], 1
    return (named, 2) if re.fullmatch(r"[A-Z]\w+\.[A-Z_0-9]+", whole) else ([], 0)  # a message's values


def assignments(nodes):
    assigned = defaultdict(list)
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
                assigned[name].append(value)
            case ast.AnnAssign(ast.Name(name), _, value) | ast.NamedExpr(ast.Name(name), value):
                assigned[name].append(value)
            case ast.Call(ast.Attribute(ast.Name(name), "append"), [value]):
                assigned[name].append(value)
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
                for name, value in zip(names, values, strict=True):
                    assigned[ast.unparse(name)].append(value)
    return assigned


def unmarked(module, errors):
    found, constants = set(), assignments(module.body)
    for scope in (
        node for node in ast.walk(module) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
    ):
        nodes = list(ast.walk(scope))
        assigned = constants | assignments(nodes)
        for node in nodes:
            expressions, words = shown_by(node, errors)
            english = r"\b[A-Za-z][a-z]{2,}\b" if words == 1 else r"\b[a-z]{2,} [a-z]{2,}\b"
            for each in (each for part in expressions for each in literals(part, assigned)):
                if each.value not in FOR_PROGRAMS and re.search(english, re.sub(NOT_ENGLISH, "", each.value)):
                    found.add((each.lineno, each.value))
    return sorted(found)


def with_subclasses(names, modules):
    classes = [node for module in modules for node in ast.walk(module) if isinstance(node, ast.ClassDef)]
    more = {each.name for each in classes if any(ast.unparse(b).split(".")[-1] in names for b in each.bases)}
    return names if more <= names else with_subclasses(names | more, modules)


def test_no_english_is_shown_unmarked():
    paths = [
        path for layer in ("core", "drivers", "simulators", "device") for path in (ROOT / layer).rglob("*.py")
    ]
    modules = {path.relative_to(ROOT): ast.parse(path.read_bytes()) for path in sorted(paths)}
    errors = with_subclasses(ERRORS, modules.values())
    found = [
        f"{path}:{line}: {text!r}" for path, each in modules.items() for line, text in unmarked(each, errors)
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("code", "is_found"),
    [
        ('click.echo("Stored.")', True),
        ('raise InputError(f"{path} is missing")', True),
        ('text = "No alarms." if x else t"None"; print_answer(as_json, {}, text)', True),
        ('print_table([t"gas", "limit"], rows, "<")', True),
        ("print_line(t\"it is {'too large' if x else y}\")", True),
        ('Links.GONE(error="it was unplugged")', True),
        ('print_answer(as_json, {"some key": 1}, t"Stored.")', False),
        ('print_wrapped(f"dgamon doctor{where}", colour="magenta")', False),
        ('log.info("for developers")', False),
    ],
)
def test_what_counts_as_unmarked(code, is_found):
    assert bool(unmarked(ast.parse(f"def f(): {code}"), ERRORS)) == is_found
