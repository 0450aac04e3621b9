import shutil

import pytest
import shapely
from sqlalchemy import true

from scanroom.annotations import Region
from scanroom.config import Specimen, State
from scanroom.errors import ScanroomError
from scanroom.store.accounts import create_user
from scanroom.store.models import comparison, figures, jobs, registry
from scanroom.store.tables.jobs import Job
from scanroom.store.tables.models import ComparedSlide, Comparison
from scanroom.store.tables.scans import Scan
from tests.fixtures.annotations import fill_layer
from tests.fixtures.store import run_jobs

BIOPSY = Specimen.BIOPSY


@pytest.fixture
def settings(settings_on_each_database):
    return settings_on_each_database


def test_a_fine_tuned_model_is_listed_unpromoted_and_never_judged_on_the_cases_it_learned(
    settings, database, signed_slide, always, monkeypatch, tmp_path
):
    def fine_tune(base, slides, out, name, progress, steps):
        """Stands in for minutes of training, which has its own tests."""
        assert (base.name, [slide.name for slide in slides]) == ("starter", ["slide-0.tiff"])
        shutil.copytree(always("G3"), out)

    monkeypatch.setattr("scanroom.training.train.fine_tune", fine_tune)
    annotated, _, other = (signed_slide(n, "3+3", case) for n, case in enumerate(["A", "a", None]))
    with database.write() as session:
        ada = create_user(session, "ada", ["pathologist"])
        with pytest.raises(ScanroomError, match="consensus"):
            jobs.submit_fine_tuning(session, settings, "always-G3", "starter", ["consensus"], "ada")
    for scan_id in (annotated, other):
        fill_layer(database, scan_id, ada, [Region(shapely.box(0, 0, 600, 600), "G3")])
    with database.write() as session:
        job, _ = jobs.submit_fine_tuning(session, settings, "always-G3", "starter", ["ada"], "ada")
    (tmp_path / "slide-2.tiff").unlink()
    run_jobs(settings, database)

    with database.read() as session:
        assert session.get_one(Job, job.id).state == State.DONE
        tuned = registry.named(session, "always-G3")
        assert tuned.trained_on == [annotated]
        assert tuned.origin.endswith(f"by ada, without slide {other} (its file is gone)")
        assert registry.active(session, BIOPSY) is None
        chosen, left_out = comparison.eligible(session, "always-G3", BIOPSY)
    assert [scan.id for scan, _ in chosen] == [other]
    assert left_out == {"a model was fine-tuned on its case": 2}

    earlier, rescan = (signed_slide(seed, "3+3", None) for seed in (3, 4))
    with database.write() as session:
        session.get_one(Scan, rescan).previous_id = annotated
        session.get_one(Scan, annotated).previous_id = earlier
        chosen, _ = comparison.eligible(session, "always-G3", BIOPSY)
    assert [scan.id for scan, _ in chosen] == [other]


def test_a_clear_gain_is_called_one_and_hidden_slides_are_not_counted(database):
    scores = ["benign", "3+3", "3+4", "4+3", "4+4", "5+5"] * 4
    with database.write() as session:
        scans = [Scan(name=f"{number}.svs") for number in range(len(scores))]
        session.add_all(scans)
        session.flush()
        flags = {"candidate_reviews": False, "active_reviews": True}
        slides = [
            ComparedSlide(scan_id=scan.id, signed=score, candidate=score, active=shifted, **flags)
            for scan, score, shifted in zip(scans, scores, scores[2:] + scores[:2], strict=True)
        ]
        header = Comparison(specimen=BIOPSY, candidate="new", active="old", left_out={})
        stored = comparison.store(session, comparison.Trial(header, slides))
        found = figures.figures(session, stored, true())
        assert found["candidate"]["qwk"] == 1
        assert found["conclusion"].startswith("new agrees better than old")
        assert (
            found["active"]["cancers_called_benign"],
            found["active"]["cancers_missed_silently"],
        ) == (4, 0)
        assert figures.figures(session, stored, Scan.id == scans[0].id)["slides"] == 1
        assert figures.figures(session, stored, Scan.id < 0)["candidate"]["qwk"] is None
