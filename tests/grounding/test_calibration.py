import gzip
import json
import re
from pathlib import Path

import pytest

from groundlens_otel.grounding import Answer, evaluate, make_scorer
from groundlens_otel.grounding.calibration import Calibration, read_calibration
from groundlens_otel.grounding.hub import DEFAULT_MODEL
from groundlens_otel.grounding.labelled import Row
from groundlens_otel.grounding.tuning import Tuner
from groundlens_otel.grounding.types import Passage
from groundlens_otel.grounding.verdict import THRESHOLD

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "calibration-v1.json"
ANIMALS = ("otter", "heron", "badger", "lynx", "beaver", "falcon", "marten", "stork", "bison", "owl")
PLACES = ("forest", "valley", "marsh", "meadow", "canyon", "delta")


def examples(*, with_context=True):
    rows = []
    for animal in ANIMALS:
        for place in PLACES:
            row = {"question": f"What does the {animal} do in the {place}?"}
            if with_context:
                row["context"] = f"The {animal} rests in the {place} by day."
            rows.append(row | {"response": f"The {animal} rests in the {place}.", "hallucinated": False})
            rows.append(row | {"response": "Tax returns are due in April.", "hallucinated": True})
    return rows


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def calibrate(cli, tmp_path):
    def run(content, *options, name="labelled.jsonl"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("calibrate", tmp_path / name, "-o", tmp_path / "out.json", *options)

    return run


def test_version_1_still_opens():
    case = "Where is it?", "You will find it somewhere in Leeds.", "The shop is in Leeds."
    assert not evaluate(*case).flagged
    assert evaluate(*case, calibration=VERSION_1).flagged
    plain, calibrated = (evaluate(*case[:2], scorer="geometric", calibration=file) for file in (None, VERSION_1))
    assert calibrated.flagged
    assert calibrated.value != plain.value


def test_false_alarms_fall_to_the_chosen_rate(calibrate, tmp_path):
    rows = examples(with_context=False)
    status, output, _ = calibrate(lines(rows), "--false-alarm-rate", 0.2)
    assert status == 0
    assert "Held back 36 of 120 rows" in output
    assert re.search(r"dgi: flags below .*\n  false alarms .* -> .*\n  faults caught .* -> 100.0%", output)
    flags = [
        evaluate(row["question"], row["response"], None, "geometric", calibration=tmp_path / "out.json").flagged
        for row in rows
        if not row["hallucinated"]
    ]
    assert 0.05 < sum(flags) / len(flags) < 0.3


def test_one_file_serves_both_default_scorers(calibrate, tmp_path):
    assert calibrate(lines(examples()))[0] == 0
    document = json.loads((tmp_path / "out.json").read_text())
    assert (document["version"], set(document["thresholds"]), len(document["dgi_direction"])) == (
        2,
        {"claims", "sgi"},
        384,
    )


def test_labels_teach_it_which_findings_to_ignore_on_which_node(tmp_path):
    def row(at, node, response, wrong):
        context = Passage(f"Parcel {at} weighs {at + 20} kg.", "tool")
        return Row(2 * at + wrong, Answer("How heavy?", response, (context,), node=node), wrong, str(at))

    # The reviewer knows that this node's tool gives the wrong unit.
    rows = [row(at, "convert", f"Parcel {at} weighs {at + 20} lb.", False) for at in range(40)]
    rows += [row(at, "reply", f"Parcel {at} weighs {at + 31} kg.", True) for at in range(40)]
    tuner = Tuner(rows, ["claims"], DEFAULT_MODEL, list, reader=False)
    calibration, kept_old = tuner.better_of(tuner.fit(0.05), 0.05)
    before, after = (tuner.measure(chosen)["claims"] for chosen in (Calibration(), calibration))
    assert (kept_old, all(before.right), sum(after.right) <= 1, all(after.wrong)) == ([], True, True, True)
    assert calibration.weights_for("claims")["finding: contradicted unit"] < 0
    (tmp_path / "file").write_text(calibration.to_json(DEFAULT_MODEL))
    assert read_calibration(tmp_path / "file", "claims", DEFAULT_MODEL) == calibration

    careless = Calibration((("claims", 1e-9),), weights=(("claims", "network", 1.0),))
    kept, kept_old = Tuner(rows[40:], ["claims"], DEFAULT_MODEL, list, reader=False).better_of(careless, 0.05)
    assert (kept, kept_old) == (Calibration((("claims", THRESHOLD),)), ["claims"])


def test_a_lenient_threshold_never_trusts_a_wrong_value(tmp_path):
    (tmp_path / "file").write_text(json.dumps(json.loads(VERSION_1.read_text()) | {"thresholds": {"claims": 1e-12}}))
    assert evaluate("", "It costs $9.", "It costs $8.", calibration=tmp_path / "file").triage == "review"


def test_files_as_people_save_them(calibrate, tmp_path):
    clean = lines(examples()[:48])
    messy = "\ufeff" + clean.replace("\n", "\r\n\r\n").replace('"response"', '"Response"').replace("false", '"FALSE"')
    results = []
    for content, name in ((clean, "a.jsonl"), (messy, "b.jsonl"), (gzip.compress(clean.encode()), "c.jsonl.gz")):
        status, output, _ = calibrate(content, "--scorer", "Claims", name=name)
        results.append((status, output, (tmp_path / "out.json").read_text()))
    assert results[0][0] == 0
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no examples"),
        ('\n{"response": "a"', "line 2: expected one JSON object"),
        ("[1]", "line 1: expected one JSON object"),
        ('{"response": "a"}', '"hallucinated" must be true or false'),
        ('{"hallucinated": true}', '"response" is missing'),
        ('{"response": "a", "hallucinated": true, "context": 3}', "must be strings"),
        ("{}".encode("utf-16"), "not UTF-8"),
        (lines(examples()[:1]), "one source"),
        (lines(examples()[:8]), "too few right answers"),
    ],
)
def test_bad_examples_get_one_line(calibrate, tmp_path, content, cause):
    status, _, error = calibrate(content)
    assert (status, error.count("\n")) == (2, 1)
    assert "labelled.jsonl" in error
    assert cause in error
    assert not (tmp_path / "out.json").exists()


def test_the_examples_are_never_overwritten(calibrate, tmp_path):
    assert calibrate(lines(examples()), name="out.json")[0] == 2
    assert (tmp_path / "out.json").read_text() == lines(examples())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "version 3"),
        ({"weights": {"claims": {"network": "1"}}}, "weights must"),
        ({"model": "other"}, "fitted with the model 'other'"),
        ({"threshold": 1}, "unknown key"),
        ({"thresholds": {"claims": 1}}, "between 0 and 1"),
        ({"thresholds": {"sgi": float("nan")}}, "thresholds must"),
        ({"thresholds": {"sgi": 1}, "dgi_direction": []}, "nothing for the scorer claims"),
        ({"dgi_direction": [0, 0]}, "dgi_direction"),
        ({"dgi_direction": [1, 0]}, "384"),
    ],
)
def test_a_bad_calibration_is_refused_at_once(tmp_path, change, cause):
    (tmp_path / "file").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ValueError, match=f"calibration file .*{cause}"):
        make_scorer("claims", calibration=tmp_path / "file")
