"""Commands for fault diagnosis."""

from pathlib import Path

import click
import msgspec

from dgamon.device.cli import options
from dgamon.device.cli.output import diagnosis_text, print_json, print_table


@click.command()
@click.argument("file", type=options.FILE)
@click.option(
    "--assume-fault", is_flag=True, help="Always name the likeliest fault, even for little or missing gas."
)
@options.as_json
def diagnose(file: Path, assume_fault: bool, as_json: bool) -> None:
    """Name the fault for each row of a table of ppm.

    Example: dgamon diagnose lab.csv
    """
    from dgamon.core.diagnosis import answer
    from dgamon.core.diagnosis.model import default_model
    from dgamon.drivers.files.tables import read_samples

    samples = read_samples(file)
    answers = answer.diagnose([sample.ppm for sample in samples], default_model(), assume_fault=assume_fault)
    pairs = list(zip(samples, answers, strict=True))
    if as_json:
        print_json([{"ppm": sample.ppm, **msgspec.structs.asdict(found)} for sample, found in pairs])
    else:
        rows = [[str(sample.line), found.fault or "-", diagnosis_text(found)] for sample, found in pairs]
        print_table(["line", "fault", "diagnosis"], rows, "><")


@click.group()
def model() -> None:
    """The diagnosis model."""


@model.command()
@click.argument("cases", type=options.FILE)
@click.option("--output", type=options.FILE, required=True)
@options.as_json
def train(cases: Path, output: Path, as_json: bool) -> None:
    """Fit a model to a table of ppm with a `label` column. This is how the shipped one is built."""
    from dgamon.core.diagnosis.train import train
    from dgamon.core.results import version_of
    from dgamon.drivers.files.cases import read_cases

    ppm, labels, _ = read_cases(cases)
    fitted = train(ppm, labels)
    output.write_bytes(msgspec.json.encode(fitted) + b"\n")
    if as_json:
        print_json(
            {"version": version_of(fitted), "cases": len(labels), "prototypes": len(fitted.prototypes)}
        )
    else:
        click.echo(
            f"Model {version_of(fitted)}: {len(fitted.prototypes)} prototypes from {len(labels)} cases"
        )
