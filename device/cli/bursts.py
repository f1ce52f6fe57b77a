"""`dgamon incidents train`, `evaluate` and `name`: incident models for any alarm log."""

import os
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import asdict

from dgamon.core.bursts.logs import GAP_S, LoggedBurst, cut_into_bursts, labelled_bursts
from dgamon.core.errors import InputError
from dgamon.core.messages import Words, term, tr
from dgamon.core.times import time_text, zone_name
from dgamon.device.cli import options
from dgamon.device.cli.locale import stated_zone
from dgamon.device.cli.output import (
    print_answer,
    print_json,
    print_note,
    print_table,
    print_wrapped,
    progress_bar,
)

if TYPE_CHECKING:
    from dgamon.core.bursts.answers import BurstAnswer
    from dgamon.core.bursts.evaluation import BurstScore
    from dgamon.drivers.files.hints import DateOrder

FOLDS = 5


def _note(text: Words) -> None:
    print_note(text)


def _log(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the argument LOG and the options for reading it. The command gets `log` and its `bursts`."""

    @click.argument("log", type=options.FILE)
    @click.option(
        "--gap-s",
        type=options.Range(0, 86400),
        default=GAP_S,
        help="The silence that ends a burst, in a log with no `incident` column.",
    )
    @options.date_options
    @wraps(command)
    def reading(log: Path, gap_s: float, dates: DateOrder | None, timezone: str | None, **given: Any) -> None:
        from dgamon.drivers.files.logs import read_log

        site_zone = stated_zone() or "UTC"
        bursts = cut_into_bursts(read_log(log, dates, timezone, site_zone=site_zone, note=_note), gap_s)
        command(log=log, bursts=bursts, **given)

    return reading


@click.command()
@_log
@click.option("--output", type=options.FILE, required=True, help="The model file to write.")
@options.as_json
def train(log: Path, bursts: list[LoggedBurst], output: Path, as_json: bool) -> None:
    """Fit an incident model to a labelled alarm log.

    LOG is a CSV file or a workbook with the columns incident, time, text and label. It may also have
    count and group. Training needs the `train` extra.

    Example: dgamon incidents train alarms.csv --output causes.json
    """
    from dgamon.core.bursts.training import train
    from dgamon.drivers.files.event_model import write_event_model

    options.check_output(output)
    if output.resolve() == log.resolve():
        raise InputError(t"{output} holds the log; give --output another name")
    if not os.access(output.parent, os.W_OK):  # found out now, and not after minutes of training
        raise InputError(t"cannot write {output}: its folder is missing or read-only")
    known = labelled_bursts(bursts, _note)
    with progress_bar(t"Training") as progress:
        model = train(*known, progress)
    size, sizes = write_event_model(model, output), dict(Counter(known.labels).most_common())
    print_answer(
        as_json,
        {"version": model.version, "bursts": sizes, "terms": len(model.terms), "bytes": size},
        t"Incident model {model.version} ({size:,} bytes) has learnt from {len(known.labels):,} bursts:"
        t" {[f'{count:,} {label}' for label, count in sizes.items()]}.",
        t"To use it: dgamon incidents name LOG --model {output}",
        t"To see how good it is: dgamon incidents evaluate {log}",
    )


@click.command()
@_log
@click.option("--model", "model_file", type=options.FILE, help="Test this model file, and train none.")
@click.option("--folds", type=click.IntRange(2, 20), help=f"Parts to hold out in turn.  [default: {FOLDS}]")
@options.as_json
def evaluate(
    log: Path, bursts: list[LoggedBurst], model_file: Path | None, folds: int | None, as_json: bool
) -> None:
    """Test training, or an incident model, on a labelled log.

    Without --model, it trains once for each fold. No group is both trained on and tested.

    \b
    Examples:
      dgamon incidents evaluate alarms.csv
      dgamon incidents evaluate july.csv --model causes.json
    """
    from dgamon.core.bursts.evaluation import held_out_trials, score_trials, try_model
    from dgamon.drivers.files.event_model import read_event_model

    if model_file and folds:
        raise click.UsageError(tr(t"give --model or --folds, not both"))
    known = labelled_bursts(bursts, _note)
    if model_file:
        model, split = read_event_model(model_file)[0], None
        if unknown := sorted(set(known.labels) - set(model.labels)):
            _note(t"The model cannot answer {unknown}; those bursts count as wrong.")
        trials = [try_model(model, burst) for burst in known.bursts]
        title = (
            t"{len(trials):,} bursts, each named by incident model {model.version}."
            t" Bursts that it was trained on make it look better than it is."
        )
    else:
        with progress_bar(t"Training") as progress:
            trials = held_out_trials(*known, folds or FOLDS, progress)
        split = "group" if len(set(known.groups)) > 1 else "burst"
        title = t"{len(trials):,} bursts, each named by models that were trained without that burst."
        if split == "group":
            title = t"{len(trials):,} bursts, each named by models that were trained without that group."
    score = score_trials(trials, known.labels)
    if as_json:
        print_json({"split": split, "model": model_file and model.version, **asdict(score)})
    else:
        _print_score(score, title)


def _print_score(score: BurstScore, title: Words) -> None:
    print_wrapped(title)
    click.echo()
    scores = score.methods.values()
    rows = [
        [*(f"{each.macro_f1:.1%}" for each in scores), tr(t"macro F1")],
        [*(f"{each.accuracy:.1%}" for each in scores), tr(t"right")],
        *(
            [*(f"{each.recall[label]:.1%}" for each in scores), tr(t"recall of {label} ({count:,})")]
            for label, count in score.bursts.items()
        ),
    ]
    print_table(
        [*(term(method, "burst method") for method in score.methods), ""], rows, ">" * len(scores) + "<"
    )
    click.echo()
    if (right := score.sure_accuracy) is None:
        print_wrapped(t"The model is sure of none of the bursts.")
    else:
        print_wrapped(
            t"The model is sure of {score.sure_share:.1%} of the bursts, and {right:.1%} of those are right."
        )
    print_wrapped(t"Its stated probability is off by {100 * score.calibration_error:.1f} points on average.")


@click.command()
@_log
@click.option("--model", "model_file", type=options.FILE, help="A model file.  [default: the shipped model]")
@options.as_json
def name(log: Path, bursts: list[LoggedBurst], model_file: Path | None, as_json: bool) -> None:
    """Name the cause of each burst in an alarm log.

    The shipped model knows only the messages of `dgamon incidents export`.

    Example: dgamon incidents name today.csv --model causes.json
    """
    from dgamon.core.bursts.answers import name_burst
    from dgamon.core.incidents.explaining import shipped_model
    from dgamon.drivers.files.event_model import read_event_model

    model = read_event_model(model_file)[0] if model_file else shipped_model()
    named = [(burst, name_burst(model, burst.lines)) for burst in bursts]
    if as_json:
        print_json([_facts(burst) | asdict(answer) for burst, answer in named])
        return
    rows = [
        [burst.incident, time_text(burst.since), str(len(burst.lines)), _cause_text(burst, answer)]
        for burst, answer in named
    ]
    print_table([t"incident", t"since ({zone_name()})", t"messages", t"cause"], rows, "<<><")


def _facts(burst: LoggedBurst) -> dict[str, object]:
    return {
        "incident": burst.incident,
        "group": burst.group or None,
        "since": burst.since,
        "until": burst.until,
        "messages": len(burst.lines),
    }


def _cause_text(burst: LoggedBurst, answer: BurstAnswer) -> str:
    if answer.cause is None:
        text = tr(
            t"unknown: the model knows none of its words" if burst.lines else t"unknown: it has no text"
        )
    else:
        text = f"{answer.cause} ({min(answer.probabilities[answer.cause], 0.99):.0%})"
        text = text if answer.sure else tr(t"not sure; perhaps {text}")
    return f"{burst.group}: {text}" if burst.group else text
