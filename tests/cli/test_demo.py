import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from scanroom.cli import demo, services
from scanroom.cli.main import app
from scanroom.store import worklist
from scanroom.store.database import Database
from scanroom.store.tables.scans import Scan
from scanroom.store.tables.sign_offs import SignOff
from scanroom.store.tables.studies import Study


@pytest.fixture(autouse=True)
def _fewer_slides(monkeypatch):
    monkeypatch.setattr(demo, "_CASES", (("b34",), ("bb",), ("45",)))
    monkeypatch.setattr("signal.signal", lambda *_: None)


def test_the_demo_is_filled_marked_apart_from_the_real_instance_and_deleted(monkeypatch, tmp_path):
    seen = []

    def look(settings):
        seen.append(settings)
        with Database(settings).read() as session:
            assert all(session.scalars(select(Scan.synthetic)))
            assert session.scalar(select(Study.simulated))
            assert {row.user.name for row in session.scalars(select(SignOff))} == {
                "Simulated pathologist"
            }
            counts = worklist.open_counts(session, Scan.id > 0)
            assert (counts["held"], counts["rescan"]) == (1, 1)

    monkeypatch.setenv("SCANROOM_DATABASE_URL", f"sqlite:///{tmp_path}/real.db")
    monkeypatch.setattr(services, "run_all", look)
    assert CliRunner().invoke(app, ["demo"], catch_exceptions=False).exit_code == 0
    assert "SCANROOM_DATABASE_URL" not in seen[0].environment()
    assert not seen[0].data.parent.exists() and not (tmp_path / "real.db").exists()
