import pytest
from sqlalchemy import true

from scanroom.store.qc.cohort import cohorts, colour_drift
from scanroom.store.tables.scans import Scan


@pytest.fixture
def settings(settings_on_each_database):
    return settings_on_each_database


def test_outliers_are_judged_within_their_scanner(add_qc_figures, session):
    add_qc_figures("sharp", 20, focus=1.1)
    add_qc_figures("sharp", name="soft.svs", focus=0.7)
    add_qc_figures("sharp", name="sharper.svs", focus=1.5)
    add_qc_figures("sharp", name="brown.svs", rgb=(150, 120, 90), modality="ihc")
    add_qc_figures("", 20, focus=0.7)
    unnamed, sharp = cohorts(session, true())
    assert unnamed.outliers() == []
    (outlier,) = sharp.outliers()
    assert (outlier.name, outlier.deviations[0].measure.title) == ("soft.svs", "Focus")
    assert cohorts(session, Scan.name != "soft.svs")[1].outliers() == []


def test_a_change_of_colour_is_drift(add_qc_figures, session):
    add_qc_figures("steady", 50)
    add_qc_figures("ageing", 25)
    add_qc_figures("ageing", 25, rgb=(210, 170, 190))
    add_qc_figures("new", 5)
    drift = colour_drift(session, true())
    assert {name: each.drifted for name, each in drift.items()} == {"ageing": True, "steady": False}
    assert drift["ageing"].shift == pytest.approx(20, abs=3)
