import shutil

import pytest

from scanroom.cli.checks import run_checks
from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.slides.synthetic import write_slide
from scanroom.store.backup import back_up, restore
from scanroom.store.database import Database
from scanroom.store.status import statuses
from scanroom.store.tables.scans import Scan
from tests.fixtures.store import admit_slide, run_jobs


def ignore(_):
    pass


def faults(settings):
    return {
        each.check: each.detail for each in run_checks(settings, ignore) if each.level == "fault"
    }


def everything(database):
    with database.engine.connect() as connection:
        return list(statuses(connection))


@pytest.fixture
def backup(settings, database, process_slide, tmp_path):
    process_slide(write_slide(tmp_path / "Łukasz.tiff", seed=1))
    assert back_up(settings, database, tmp_path / "backup", ignore) == []
    return tmp_path / "backup"


def test_a_backup_moves_to_postgresql_and_back(database, backup, postgresql, tmp_path):
    scaled = Settings(data=tmp_path / "scaled", database_url=postgresql.new_database())
    restore(backup, scaled, ignore)
    on_postgresql = Database.open(scaled)
    assert everything(on_postgresql) == everything(database)

    admit_slide(on_postgresql, write_slide(tmp_path / "next.tiff", seed=2))
    run_jobs(scaled, on_postgresql)
    back_up(scaled, on_postgresql, tmp_path / "second", ignore)
    embedded = Settings(data=tmp_path / "embedded")
    assert restore(tmp_path / "second", embedded, ignore) == 2
    assert everything(Database.open(embedded)) == everything(on_postgresql)
    assert faults(embedded) == {}


def test_a_scan_that_follows_a_later_one_is_restored(settings, database, postgresql, tmp_path):
    """As when a DICOM series' first file is the last to be complete."""
    with database.write() as session:
        session.add_all([first := Scan(id=1, name="0.dcm"), Scan(id=2, name="1.dcm")])
        session.flush()
        first.previous_id = 2
    back_up(settings, database, tmp_path / "backup", ignore)
    restored = Settings(data=tmp_path / "restored", database_url=postgresql.new_database())
    restore(tmp_path / "backup", restored, ignore)
    with Database(restored).read() as session:
        assert session.get(Scan, 1).previous_id == 2


def test_restoring_never_overwrites(settings, backup):
    with pytest.raises(ScanroomError, match="is not empty"):
        restore(backup, settings, ignore)


def test_a_damaged_or_unfinished_backup_is_refused_before_anything_is_written(backup, tmp_path):
    target = Settings(data=tmp_path / "restored")
    next(backup.rglob("report.pdf")).write_bytes(b"rot")
    with pytest.raises(ScanroomError, match=r"report\.pdf is missing or damaged"):
        restore(backup, target, ignore)
    (backup / "backup.json").unlink()
    with pytest.raises(ScanroomError, match="not a finished backup"):
        restore(backup, target, ignore)
    assert not target.data.exists()


def test_doctor_and_backup_both_name_a_changed_or_missing_artifact(settings, database, backup):
    assert faults(settings) == {}
    next(settings.artifacts.rglob("result.json")).write_text("{}")
    next(settings.artifacts.rglob("report.pdf")).unlink()
    assert "result.json has changed" in faults(settings)["artifacts"]
    assert "report.pdf is missing" in faults(settings)["artifacts"]
    shutil.rmtree(backup)
    assert len(back_up(settings, database, backup, ignore)) == 2


def test_doctor_names_a_missing_folder_and_a_missing_database(tmp_path):
    settings = Settings(data=tmp_path / "nothing", folders=[tmp_path / "unmounted"])
    assert faults(settings).keys() == {"folder", "database"}
