import json

import pytest
from typer.testing import CliRunner

from scanroom.cli.main import app
from scanroom.errors import ScanroomError
from scanroom.slides.synthetic import write_slide
from scanroom.store.tables.scans import Scan


@pytest.fixture
def models(settings, database):
    def run(*words):
        words = ["models", *map(str, words), "--data", str(settings.data)]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    return run


def serving(models):
    return {
        e["name"]: e["active_for"] for e in json.loads(models("list", "--json")) if e["active_for"]
    }


def test_promotion_is_per_specimen_and_rolls_back_step_by_step(models, always):
    for key in ("G3", "G4"):
        models("import", always(key))
    assert serving(models) == {"starter": ["biopsy", "prostatectomy"]}
    models("promote", "always-g3")
    models("promote", "always-G4")
    assert serving(models) == {"starter": ["prostatectomy"], "always-G4": ["biopsy"]}
    assert "always-G3 grades" in models("rollback")
    assert "starter grades" in models("rollback")
    with pytest.raises(ScanroomError, match="No biopsy model has been promoted"):
        models("rollback")


def test_new_slides_get_the_promoted_model(models, always, process_slide, session, tmp_path):
    models("import", always("G5"))
    models("promote", "always-G5")
    scan = session.get_one(Scan, process_slide(write_slide(tmp_path / "a.tiff", seed=1)))
    assert (scan.score, scan.result.document["provenance"]["model"]["name"]) == ("5+5", "always-G5")


def test_a_name_never_comes_to_mean_another_model(models, always):
    models("import", always("G3"), "--name", "Ours")
    other = always("G4")
    for name in ("ours", "Starter"):
        with pytest.raises(ScanroomError, match="already a model named"):
            models("import", other, "--name", name)


def test_a_model_serves_only_the_specimens_it_was_made_for(models, always):
    models("import", always("G3", specimens=["prostatectomy"]))
    with pytest.raises(ScanroomError, match="not made for a biopsy"):
        models("promote", "always-G3")


def test_a_model_whose_files_changed_is_shown_as_faulty_and_refused(models, always, settings):
    models("import", always("G3"))
    (spec,) = settings.models.glob("*/model.json")
    spec.write_text(spec.read_text().replace('"temperature": 1.0', '"temperature": 9.0'))
    assert "were changed" in json.loads(models("list", "--json"))[1]["fault"]
    with pytest.raises(ScanroomError, match="were changed"):
        models("promote", "always-G3")


def test_comparing_counts_against_the_sign_offs_and_changes_no_result(
    models, always, signed_slide, session, tmp_path
):
    models("import", always("G4"))
    models("import", always("stroma"))
    models("promote", "always-G4")
    with pytest.raises(ScanroomError, match="no signed-off biopsy"):
        models("compare", "always-stroma")
    ids = [signed_slide(seed, score) for seed, score in enumerate(["4+4", "4+3", "benign", "3+3"])]
    (tmp_path / "slide-3.tiff").unlink()

    found = json.loads(models("compare", "always-stroma", "--json"))
    assert (found["slides"], found["cancers"], found["synthetic"]) == (3, 2, 3)
    assert found["left_out"] == {"its file could not be read": 1}
    assert found["candidate"]["cancers_called_benign"] == 2
    assert (found["active"]["within_one_group"], found["active"]["benign_called_cancer"]) == (2, 1)
    assert found["conclusion"].endswith("always-stroma calls more cancers benign.")
    assert [len(session.get_one(Scan, scan_id).results) for scan_id in ids] == [1] * 4
    assert "Too little to tell" in models("compare", "always-stroma", "--limit", 2)
