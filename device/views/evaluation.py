"""How well a diagnosis model, or a way of training one, does on tables of cases."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dgamon.core.diagnosis.answer import is_unusual
from dgamon.core.diagnosis.cases import Split, best_split, check_trainable
from dgamon.core.diagnosis.evaluate import Score, answers_of, held_out_answers, score
from dgamon.core.diagnosis.faults import known_ppm
from dgamon.core.diagnosis.model import default_model
from dgamon.core.diagnosis.train import TrainingPlan, fit_model
from dgamon.device.host.progress import Progress
from dgamon.drivers.files.cases import CaseTable, read_cases
from dgamon.drivers.files.fault_model import read_model
from dgamon.drivers.files.hints import TableHints


class ModelTest(NamedTuple):
    score: Score
    levels: dict[str, int]  # how many cases have a gas over its typical level
    split: Split | None = None  # for a way of training
    model: str | None = None  # for a finished model: its version,
    unknown: Sequence[str] = ()  # and the table's labels that it cannot answer


def evaluate_model(
    tables: Sequence[Path], file: Path | None, label_column: str | None, hints: TableHints
) -> ModelTest:
    """With no file, the shipped one."""
    model = read_model(file)[0] if file else default_model()
    table = read_cases(tables, label_column, model.carbon_oxides, model.labels, hints=hints)
    unknown = [label for label in table.cases.labels if label not in model.labels]
    found = score(answers_of(model, table.cases), table.cases)
    return ModelTest(found, _levels(table), model=model.version, unknown=unknown)


def evaluate_training(
    tables: Sequence[Path],
    plan: TrainingPlan,
    split: Split | None,
    label_column: str | None,
    hints: TableHints,
    carbon_oxides: bool | None,
    progress: Progress,
) -> ModelTest:
    table = read_cases(tables, label_column, carbon_oxides, hints=hints)
    check_trainable(table.cases)
    split = split or best_split(table.cases)
    answers = held_out_answers(partial(fit_model, plan=plan), table.cases, split, progress)
    return ModelTest(score(answers, table.cases), _levels(table), split)


def _levels(table: CaseTable) -> dict[str, int]:
    return {
        "faulty_over_typical": sum(map(is_unusual, table.cases.ppm.tolist())),
        "healthy": len(table.healthy),
        "healthy_over_typical": sum(is_unusual(known_ppm(sample)) for sample in table.healthy),
    }
