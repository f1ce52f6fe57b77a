"""`dgamon model train`, `adapt` and `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from dgamon.core.messages import Words, tr
from dgamon.device.cli import options
from dgamon.device.cli.output import (
    print_answer,
    print_json,
    print_line,
    print_table,
    progress_bar,
    wrapped,
)
from dgamon.drivers.files.hints import TableHints

if TYPE_CHECKING:
    from dgamon.core.diagnosis.cases import Split
    from dgamon.core.diagnosis.evaluate import Score
    from dgamon.core.diagnosis.train import TrainingPlan

METHOD_NAMES = ("nca", "paper", "gp", "twin", "twin-kernel", "softmax", "cost-sensitive")
PAPER_TRIALS = 15

_tables = click.argument("cases", type=options.FILE, nargs=-1, required=True)
_label_column = click.option("--label-column", metavar="NAME", help="The column of faults.  [default: label]")
_output = click.option("--output", type=options.FILE, required=True, help="The model file to write.")


def _training_options(command: options.Handler) -> options.Handler:
    for option in (
        options.as_json,
        click.option(
            "--carbon-oxides/--no-carbon-oxides",
            default=None,
            help="Use CO and CO2.  [default: if every case has both]",
        ),
        _label_column,
        click.option(
            "--trials",
            type=click.IntRange(0, 200),
            help=f"How many settings a Bayesian search tries. It needs the `train` extra."
            f"  [default: 0; {PAPER_TRIALS} for paper]",
        ),
        click.option(
            "--method",
            "methods",
            type=click.Choice(METHOD_NAMES),
            metavar="NAME",
            multiple=True,
            help=f"One of {', '.join(METHOD_NAMES)}. Give several to combine them.  [default: nca]",
        ),
        _tables,
    ):
        command = option(command)
    return command


def _plan(methods: tuple[str, ...], trials: int | None) -> TrainingPlan:
    from dgamon.core.diagnosis.train import TrainingPlan

    usual = PAPER_TRIALS * ("paper" in methods)
    return TrainingPlan(tuple(dict.fromkeys(methods)) or ("nca",), usual if trials is None else trials)


@click.command()
@_training_options
@options.table_options
@_output
def train(
    cases: tuple[Path, ...],
    methods: tuple[str, ...],
    trials: int | None,
    label_column: str | None,
    hints: TableHints,
    carbon_oxides: bool | None,
    output: Path,
    as_json: bool,
) -> None:
    """Fit a model to tables of ppm with a `label` column. This is how the shipped one is built.

    Columns `source` and `group`, or a transformer's name, say which cases belong together.

    Example: dgamon model train cases.csv --output fleet.json
    """
    from dgamon.device.actions.training import train_model

    with progress_bar(t"Training") as progress:
        fitted, count, size = train_model(
            cases, output, _plan(methods, trials), label_column, hints, carbon_oxides, progress
        )
    training = fitted.training
    assert training
    facts = {"version": fitted.version, "cases": count, "prototypes": len(fitted.prototypes), "bytes": size}
    print_answer(
        as_json,
        msgspec.structs.asdict(training) | facts | {"labels": fitted.labels, "gases": fitted.gases},
        t"Model {fitted.version}: {count:,} cases of {fitted.labels}; {size:,} bytes",
        t"{training.held_out_accuracy:.1%} of held-out cases were right, split by {training.split:@split}.",
        t"To use it: dgamon model install {output}",
    )


@click.command()
@_tables
@_label_column
@options.table_options
@_output
@options.as_json
def adapt(
    cases: tuple[Path, ...], label_column: str | None, hints: TableHints, output: Path, as_json: bool
) -> None:
    """Tune the shipped model with a few dozen findings of your own.

    The table is as for `train`. A model is written only if it does better on transformers that were held out.

    Example: dgamon model adapt findings.csv --output ours.json
    """
    from dgamon.device.actions.training import adapt_model

    model, before, after, gained, lost = adapt_model(cases, output, label_column, hints)
    print_answer(
        as_json,
        {"version": model.version, "before": before, "after": after, "gained": gained, "lost": lost},
        t"Model {model.version}: the shipped model, tuned with {after.cases:,} findings.",
        t"On findings that it had not seen, {after.accuracy:.0%} were right, against"
        t" {before.accuracy:.0%} before.",
        t"It was better for {gained} transformers, and worse for {lost}.",
        t"Severe faults that were called mild: {after.played_down}, against {before.played_down} before.",
        t"To use it: dgamon model install {output}",
    )


@click.command()
@_training_options
@options.table_options
@click.option(
    "--split",
    type=click.Choice(["source", "group"]),
    help="What to hold out.  [default: source, if there are three or more]",
)
@click.option("--model", "model_file", type=options.FILE, help="Test this model file, and train none.")
@click.option("--shipped", is_flag=True, help="Test the shipped model, and train none.")
def evaluate(
    cases: tuple[Path, ...],
    methods: tuple[str, ...],
    trials: int | None,
    label_column: str | None,
    hints: TableHints,
    carbon_oxides: bool | None,
    split: Split | None,
    model_file: Path | None,
    shipped: bool,
    as_json: bool,
) -> None:
    """Test a way of training, or a finished model.

    Training is tested on parts of the table, held out in turn.

    \b
    Examples:
      dgamon model evaluate cases.csv --method gp --split group
      dgamon model evaluate cases.csv --shipped
    """
    from dgamon.device.views.evaluation import evaluate_model, evaluate_training

    if shipped + bool(model_file) + bool(methods or split or trials is not None) > 1:
        raise click.UsageError(
            tr(t"give --model, or --shipped, or a way of training (--method, --split, --trials)")
        )
    if shipped or model_file:
        test = evaluate_model(cases, model_file, label_column, hints)
        title = (
            t"{test.score.cases:,} faulty cases, judged by model {test.model}."
            t" Cases that it was trained on make it look better than it is."
        )
    else:
        plan = _plan(methods, trials)
        with progress_bar(t"Training") as progress:
            test = evaluate_training(cases, plan, split, label_column, hints, carbon_oxides, progress)
        title = (
            t"{test.score.cases:,} faulty cases, judged by {' + '.join(plan.methods)}, trained without"
            t" each case's {test.split:@split}."
        )
    if test.unknown:
        print_line(t"The model cannot answer {test.unknown}; those cases count as wrong.", err=True)
    if as_json:
        print_json(
            {"split": test.split, "model": test.model, **msgspec.structs.asdict(test.score), **test.levels}
        )
    else:
        _print_score(test.score, title, test.levels)


def _print_score(score: Score, title: Words, levels: dict[str, int]) -> None:
    click.echo(wrapped(title) + "\n")
    # Long labels are numbered, so that the matrix fits the screen.
    answers = list(next(iter(score.confusion.values())))
    heads = {label: label if len(label) <= 4 else f"({number})" for number, label in enumerate(answers, 1)}
    rows = [
        [
            f"{heads[truth]} {truth}" if heads.get(truth, truth) != truth else truth,
            *map(str, counts.values()),
            f"{score.recall[truth]:.0%}",
        ]
        for truth, counts in score.confusion.items()
    ]
    print_table([t"truth \\ answer", *heads.values(), t"recall"], rows, "<>")
    right = t"{score.accuracy:.1%}"
    if score.duval_accuracy is not None:
        right = t"{right} (Duval triangle 1: {score.duval_accuracy:.1%})"
    over = [t"{levels['faulty_over_typical']} of {score.cases} faulty cases"]
    if levels["healthy"]:
        over.append(t"{levels['healthy_over_typical']} of {levels['healthy']} healthy")
    sources = [f"{source} {share:.0%}" for source, share in score.by_source.items()]
    lines = [
        t"Right: {right}; mean recall {score.mean_recall:.1%}",
        t"Family right: {score.family_accuracy:.1%}",
        t"Severe faults that were called mild: {score.played_down} of {score.severe}"
        if score.severe
        else None,
        t"By source: {sources}" if sources else None,
        t"Candidate lists hold the truth in {score.candidate_coverage:.1%},"
        t" with {score.mean_candidates:.2f} entries on average",
        t"The stated chance is off by {100 * score.calibration_error:.1f} points on average",
        t"Over a typical gas level: {over}",
    ]
    click.echo("\n" + "\n".join(wrapped(line, 2, "") for line in lines if line))
