import io

import pytest
from sqlalchemy import true

from scanroom.config import RuleSet
from scanroom.errors import ScanroomError
from scanroom.sheets import excel_bytes
from scanroom.store import cases, manifest
from scanroom.store.tables.scans import Scan

CLEAN = "slide,case,block,specimen,mpp\na.svs,S1,A,biopsy,0.25\nb,S1,B,prostatectomy,\n"


def read(text):
    return manifest.read(io.BytesIO(text if isinstance(text, bytes) else text.encode()), "m.csv")


@pytest.fixture
def imported(database):
    def store(text):
        with database.write() as session:
            return manifest.store(session, read(text), true())

    return store


@pytest.fixture
def scan(database):
    def fresh(scan_id):
        with database.read() as session:
            return session.get(Scan, scan_id)

    return fresh


def test_a_manifest_reads_the_same_as_people_save_it():
    saved = (
        "Week 12\n\nFile name;Accession;Core;Specimen Type;Pixel size\r\n"
        "D:\\scans\\a.svs;S1;A;Needle Biopsy;0,25\r\n;;;;\r\nb ;S1;B;Radical prostatectomy;n/a\r\n"
    )
    header, *rows = (line.split(",") for line in CLEAN.splitlines())
    assert read(saved) == read(CLEAN) == read(excel_bytes({"Slides": (header, rows)}))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c,,A,,", "row 4.*the case is missing"),
        ("A.SVS,S2,A,biopsy,0.25", "row 4.*other details in row 2"),
        ("c,S1,A,TURP,", '"TURP" must be biopsy or prostatectomy'),
        ("c,S1,A,,400", "400 is not a pixel size"),
        (f"c,{'S' * 201},A,,", "row 4.*too long"),
    ],
)
def test_a_bad_row_is_named(row, message):
    with pytest.raises(ScanroomError, match=message):
        read(CLEAN + row)


def test_it_places_slides_that_are_here_and_those_that_come_later(arrive, imported, scan, session):
    def case():
        return cases.case_of(session, scan(here), RuleSet.ISUP, true())

    here = arrive("A.SVS")
    assert imported(CLEAN) == manifest.Imported(cases=1, placed=1, awaited=1, rerun=0)
    assert (case().awaited_slides, case().highest) == (["b"], None)
    later = scan(arrive("b.ome.tif"))
    assert (later.case_name, later.block, later.specimen) == ("S1", "B", "prostatectomy")
    assert not case().awaited_slides and len(case().grades) == 2


def test_a_new_specimen_type_or_a_missing_pixel_size_runs_the_slide_again(arrive, imported, scan):
    both = arrive("a.svs", end="held"), arrive("b.svs")
    assert imported(CLEAN).rerun == 2
    assert [scan(each).state for each in both] == ["queued", "queued"]
    assert (scan(both[0]).mpp, scan(both[0]).fallback_mpp) == (None, 0.25)
    assert imported(CLEAN).rerun == 0


@pytest.mark.parametrize(("first", "second"), [("a.svs", "a"), ("a", "a.svs")])
def test_a_later_manifest_corrects_an_earlier_one(arrive, imported, scan, session, first, second):
    other = scan(arrive("S1_X.svs"))
    imported(f"slide,case\n{first},S1")
    imported(f"slide,case\n{second},S2")
    assert scan(arrive("a.svs")).case_name == "S2"
    assert manifest.awaited(session, [other]) == {}


def test_a_rescan_stays_in_the_case_that_a_person_chose(arrive, imported, scan, database):
    first = arrive("a.svs")
    imported(CLEAN)
    with database.write() as session:
        manifest.place(session, session.get(Scan, first), " S9 ", "C", None)
    rescan = scan(arrive("a.svs"))
    assert (rescan.case_name, rescan.block) == ("S9", "C")
