"""Training, testing and installing models, as users do."""

import json
from contextlib import closing

import numpy as np
import pytest

from dgamon.core.diagnosis import model_file
from dgamon.core.diagnosis.answer import diagnose
from dgamon.core.diagnosis.clusters import HIDING_CASES
from dgamon.core.diagnosis.evaluate import answers_of, held_out_answers, score
from dgamon.core.diagnosis.faults import FAULTS
from dgamon.core.diagnosis.model import default_model
from dgamon.core.diagnosis.train import METHODS, TrainingPlan, train
from dgamon.core.errors import InputError
from dgamon.device.cli.training import METHOD_NAMES
from dgamon.device.store.database import open_database
from dgamon.device.views.fault_model import model_in_use
from dgamon.drivers.files.cases import read_cases
from tests.core.diagnosis.samples import ARC, cases_of, gas, simulated
from tests.helpers import ROOT, ask, dgamon, refusal

FORMAT_1 = ROOT / "tests/stores/model-format1.json"
FORMAT_2 = ROOT / "tests/stores/model-format2.json"
SHIPPED = ROOT / "core/diagnosis/default_model.json"


def real_cases(data):
    return read_cases([data / "fault-cases.csv", data / "fault-cases-utility.csv"]).cases


def write_cases(path, ppm, labels, header="H2,CH4,C2H6,C2H4,C2H2,label"):
    rows = [
        ",".join([*(f"{value:.2f}" for value in row), label]) for row, label in zip(ppm, labels, strict=True)
    ]
    path.write_text("\n".join([header, *rows]))
    return path


def test_the_shipped_model_is_what_training_gives_and_holds_no_case(data):
    cases, shipped = real_cases(data), default_model()
    assert model_file.decode(SHIPPED.read_bytes(), SHIPPED) == shipped
    pairs = zip(answers_of(train(cases), cases), answers_of(shipped, cases), strict=True)
    assert np.mean([ours.fault == theirs.fault for ours, theirs in pairs]) > 0.97
    assert min(prototype.cases for prototype in shipped.prototypes) >= HIDING_CASES
    sizes = [sum(each.cases) for each in shipped.predictor.voters]
    assert min(sizes) > HIDING_CASES - 0.2  # the counts are rounded


def test_it_beats_the_triangle_on_sources_it_has_not_seen(data):
    cases = real_cases(data)
    found = score(held_out_answers(train, cases, "source"), cases)
    assert found.accuracy > max(0.74, found.duval_accuracy + 0.1)
    assert found.candidate_coverage > 0.9
    assert found.mean_candidates < 2.4
    assert found.family_accuracy > 0.92
    assert found.played_down < 0.055 * found.severe


def test_no_real_fault_is_called_stray_gassing(data):
    answers = diagnose([gas(*row) for row in real_cases(data).ppm], default_model())
    assert "S" not in {each.fault for each in answers}


def own_findings(path, renamed, sizes=8):
    ppm, labels = simulated(sizes, scatter=0.15)
    return write_cases(path, ppm, [renamed.get(label, label) for label in labels])


def test_a_utility_that_draws_a_line_elsewhere_tunes_the_shipped_model(tmp_path):
    table, output = own_findings(tmp_path / "c.csv", {"D1": "HD"}), tmp_path / "m.json"
    made = ask("model", "adapt", table, "--output", output)
    assert made["after"]["accuracy"] > made["before"]["accuracy"] + 0.1
    new, labels = simulated(10, seed=1, scatter=0.15)
    rows = ask(
        "diagnose", write_cases(tmp_path / "new.csv", new, labels), "--model", output, "--assume-fault"
    )
    assert (
        np.mean([row["fault"] == label.replace("D1", "D2") for row, label in zip(rows, labels, strict=True)])
        > 0.9
    )
    assert rows[0]["model"] == made["version"] != default_model().version


@pytest.mark.parametrize(
    ("renamed", "sizes", "cause"),
    [
        ({}, 8, "did not clearly help"),
        ({"D1": "D2"}, 3, "18 findings"),
        ({"D1": "spark"}, 8, "and not spark"),
    ],
)
def test_findings_that_do_not_help_give_no_model(tmp_path, renamed, sizes, cause):
    table = own_findings(tmp_path / "c.csv", renamed, sizes)
    assert cause in " ".join(refusal("model", "adapt", table, "--output", tmp_path / "m.json").split())
    assert not (tmp_path / "m.json").exists()


def test_a_long_table_of_findings_still_fits_the_file(tmp_path):
    table = own_findings(tmp_path / "c.csv", {"D1": "D2"}, 150)
    assert ask("model", "adapt", table, "--output", tmp_path / "m.json")["after"]["cases"] == 900


def test_the_papers_eight_labels_with_carbon_oxides(tmp_path):
    ppm, labels = simulated(14, scatter=0.15)
    labels = [dict(zip(FAULTS, ["PD", "LD", "hd", "LT", "MT", "HT"], strict=True))[each] for each in labels]
    ppm = np.vstack([ppm, ppm[14:42]])  # only the carbon oxides tell these from plain discharges
    labels += ["LDT"] * 14 + ["HDT"] * 14
    oxides = np.outer(np.where(np.arange(112) < 84, 1, 12), [100, 400]) * np.random.default_rng(0).uniform(
        1, 2, (112, 2)
    )
    table = write_cases(tmp_path / "c.csv", np.c_[ppm, oxides], labels, "H2,CH4,C2H6,C2H4,C2H2,CO,CO2,Fault")
    made = ask("model", "train", table, "--output", tmp_path / "m.json")
    assert (made["labels"], made["cases"]) == (["PD", "LD", "HD", "LT", "MT", "HT", "LDT", "HDT"], 112)
    assert made["held_out_accuracy"] > 0.9
    arc = "H2=700", "CH4=280", "C2H6=40", "C2H4=400", "C2H2=450", "--model", tmp_path / "m.json"
    (row,) = ask("diagnose", *arc, "CO=2000", "CO2=7000")
    assert (row["fault"], row["mixed"], row["model"]) == ("HDT", True, made["version"])
    assert ask("diagnose", *arc)[0]["reason"] == "no value for CO, CO2"
    without = train(read_cases([table], carbon_oxides=False).cases)
    assert len(without.gases) == 5
    assert without.training.held_out_accuracy < 0.8


def test_evaluation_shows_the_confusion_of_any_labels(tmp_path):
    ppm, labels = simulated([0, 0, 12, 12, 0, 12], scatter=0.1)
    names = [{"D2": "Arcing in oil", "T1": "warm", "T3": "hot spot"}[label] for label in labels]
    names[0], names[5], names[15], names[-1] = "warm", "ARCING  in oil", "\uff57arm", "Normal"
    table = write_cases(tmp_path / "c.csv", ppm, names, "H2,CH4,C2H6,C2H4,C2H2,found")
    assert "--label-column (there are: found)" in refusal("model", "evaluate", table)
    found = ask("model", "evaluate", table, "--label-column=Found", "--method=twin")
    assert found["confusion"]["warm"] == {"hot spot": 0, "warm": 12, "Arcing in oil": 1}
    assert found["recall"] == {"hot spot": 1, "warm": pytest.approx(12 / 13), "Arcing in oil": 1}
    assert (found["split"], found["healthy"], found["duval_accuracy"]) == ("group", 1, None)
    assert "(1) Arcing in oil" in dgamon("model", "evaluate", table, "--label-column=found", "--method=twin")


def test_a_finished_model_is_tested_on_its_own_terms(tmp_path):
    ppm, _ = simulated([0, 0, 3, 3, 3, 0], scatter=0.05)
    table = write_cases(tmp_path / "c.csv", ppm, ["d2"] * 3 + ["T12"] * 5 + ["PD"])
    found = ask("model", "evaluate", table, "--shipped")
    assert (found["recall"], found["model"]) == ({"PD": 0, "D2": 1, "T1|T2": 1}, default_model().version)


def test_every_method_fits_in_one_file_and_answers_from_it():
    assert tuple(METHODS) == METHOD_NAMES
    ppm, labels = simulated([0, 0, 12, 12, 0, 12])
    model = train(cases_of(ppm, labels), TrainingPlan(METHOD_NAMES))
    opened = model_file.decode(model_file.encode(model), "it")
    assert opened == model
    assert [
        found.fault for found in diagnose([gas(*row) for row in ppm], opened, assume_fault=True)
    ] == labels


def test_the_papers_recipe_searches_its_settings(tmp_path):
    table = write_cases(tmp_path / "c.csv", *simulated([3, 3, 3, 3, 3, 30], scatter=0.2))
    fixed = train(read_cases([table]).cases, TrainingPlan(["paper"]))
    made = ask("model", "train", table, "--method=paper", "--trials=6", "--output", tmp_path / "m.json")
    assert made["settings"]["paper neighbours"] < 7
    assert made["held_out_accuracy"] > fixed.training.held_out_accuracy


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["D1"] * 20, "at least two different faults"),
        (["D1"] * 10 + ["D2"] * 9 + ["D22"], "'D22' has 1;"),
        (["D1"] * 19 + [""], "line 21: the `label` column needs a label"),
        (["D1"] * 10 + ["=1+1"] * 10, "line 12: .* not beginning with ="),
        (["N"] * 20, "no faulty case"),
        (list("abcdefghijklmnopqrst"), "over the limit of 16"),
    ],
)
def test_a_table_that_cannot_teach_is_refused(tmp_path, labels, cause):
    table = write_cases(tmp_path / "c.csv", simulated(4)[0][:20], labels)
    with pytest.raises(InputError, match=cause):
        train(read_cases([table]).cases)


def test_the_most_labels_still_fit_the_file():
    ppm = simulated(50)[0]
    model = train(cases_of(ppm, [f"fault {row % 16}" for row in range(300)]), TrainingPlan(["twin-kernel"]))
    assert len(model_file.encode(model)) <= 64 * 1024


def test_a_format_1_model_answers_as_it_did():
    model = model_file.decode(FORMAT_1.read_bytes(), FORMAT_1)
    (found,) = diagnose([gas(360, 610, 259, 260, 9)], model)
    assert model.version == "65cb4a31"
    assert list(found.probabilities.values()) == [0.0078, 0.0076, 0.0085, 0.4819, 0.4626, 0.0314]


def test_a_format_2_model_answers_as_it_did():
    (row,) = ask("diagnose", "H2=360", "CH4=610", "C2H6=259", "C2H4=260", "C2H2=9", "--model", FORMAT_2)
    assert (row["model"], row["fault"]) == ("f8530a87", "T1")
    assert list(row["probabilities"].values()) == [0.0113, 0.0088, 0.0061, 0.6407, 0.3153, 0.0178]
    assert [(near["fault"], near["likeness"]) for near in row["nearest"]] == [
        ("T2", 0.985),
        ("T2", 0.979),
        ("T1", 0.978),
    ]


def test_any_damage_to_a_file_is_refused():
    body, random = SHIPPED.read_bytes(), np.random.default_rng(0)
    for place in random.integers(len(body) - 1, size=150):
        for damaged in body[:place], body[:place] + bytes([body[place] ^ 1 << place % 8]) + body[place + 1 :]:
            with pytest.raises(InputError):
                model_file.decode(damaged, "it")
    old = json.loads(FORMAT_1.read_bytes())
    changes = {
        "labels": ["PD", "D1"],
        "projection": [[1.0]],
        "prototypes": [],
        "neighbours": 0,
        "bandwidth": 0,
    }
    for key, value in (changes | {"prototype_cases": [0] * len(old["prototypes"]), "format": 0}).items():
        with pytest.raises(InputError, match="damaged"):
            model_file.decode(json.dumps(old | {key: value}).encode(), "it")
    for foreign in b"", b"[" * 60000, b"\x80\x04pickle", b'{"format": 2}':
        with pytest.raises(InputError, match="not a diagnosis model"):
            model_file.decode(foreign, "it")
    with pytest.raises(InputError, match="newer dgamon"):
        model_file.decode(json.dumps(old | {"format": 4}).encode(), "it")


def test_install_and_rollback_reach_an_open_store(tmp_path, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "ada")
    ppm, labels = simulated([0, 0, 6, 0, 0, 6])
    own = train(cases_of(ppm, [{"D2": "arc", "T3": "hot"}[label] for label in labels]))
    (tmp_path / "own.json").write_bytes(model_file.encode(own))
    (tmp_path / "cut.json").write_bytes(model_file.encode(own)[:-99])
    store = f"--data={tmp_path}"
    with closing(open_database(tmp_path, create=True)) as db:
        assert "none before it" in refusal("model", "rollback", store)
        assert ask("model", "install", FORMAT_1, store) == {"version": "65cb4a31", "previous": "shipped"}
        dgamon("model", "install", tmp_path / "own.json", store)
        assert "cut short" in refusal("model", "install", tmp_path / "cut.json", store)
        assert model_in_use(db) == (own.version, own)
        assert ask("diagnose", *ARC, store)[0]["fault"] == "arc"
        assert ask("model", "show", store)["labels"] == ["arc", "hot"]
        assert [ask("model", "rollback", store)["version"] for _ in range(2)] == ["65cb4a31", "shipped"]
        assert model_in_use(db)[1] is default_model()
        dgamon("model", "rollback", own.version, store)
        assert [(m["user"], m["in_use"]) for m in ask("model", "list", store)][1:] == [
            ("ada", False),
            ("ada", True),
        ]
        assert "ada rolled the diagnosis model back from 65cb4a31 to shipped" in dgamon("events", store)
        assert model_in_use(db)[0] == own.version
        (tmp_path / "h.csv").write_text("time,H2,CH4,C2H6,C2H4,C2H2\n2026-01-01,620,325,38,181,244\n")
        dgamon("import", tmp_path / "h.csv", "--tank=T1", store)
        (stored,) = ask("export", store)
        assert (stored["diagnosis"]["fault"], stored["versions"]["diagnosis"]) == ("arc", own.version)
        db.execute("UPDATE fault_models SET body = substr(body, 1, 500)")
        assert model_in_use(db) == (default_model().version, default_model())
