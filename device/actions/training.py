"""Making a diagnosis model file from tables of cases."""

from collections.abc import Sequence
from pathlib import Path

from dgamon.core.diagnosis.adapt import Adaptation, adapt
from dgamon.core.diagnosis.model import FaultModel, default_model
from dgamon.core.diagnosis.train import TrainingPlan, train
from dgamon.core.errors import InputError
from dgamon.device.host.progress import Progress
from dgamon.drivers.files.cases import read_cases
from dgamon.drivers.files.fault_model import write_model
from dgamon.drivers.files.hints import TableHints


def train_model(
    tables: Sequence[Path],
    output: Path,
    plan: TrainingPlan,
    label_column: str | None,
    hints: TableHints,
    carbon_oxides: bool | None,
    progress: Progress,
) -> tuple[FaultModel, int, int]:
    """The model, the number of cases, and the file's size."""
    _check_output(output, tables)
    cases = read_cases(tables, label_column, carbon_oxides, hints=hints).cases
    model = train(cases, plan, progress)
    return model, len(cases.ppm), write_model(model, output)


def adapt_model(
    tables: Sequence[Path], output: Path, label_column: str | None, hints: TableHints
) -> Adaptation:
    """Always from the shipped model, so that no finding counts twice."""
    _check_output(output, tables)
    shipped = default_model()
    table = read_cases(tables, label_column, shipped.carbon_oxides, shipped.labels, hints=hints)
    adapted = adapt(shipped, table.cases)
    write_model(adapted.model, output)
    return adapted


def _check_output(output: Path, tables: Sequence[Path]) -> None:
    if output.resolve() in [table.resolve() for table in tables]:
        raise InputError(t"{output} holds the cases; give --output another name")
