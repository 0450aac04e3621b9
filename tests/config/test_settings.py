import os
from pathlib import Path
from unittest import mock

import pytest

from scanroom.config.settings import Settings, load_settings
from scanroom.errors import ScanroomError

FOLDER = """
[[folders]]
path = "scans"
scanner = "Łódź"
specimen = "Prostatectomy"
name_pattern = '(?P<case>S\\d+)'
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "scanroom.toml"


def test_flags_beat_variables_which_beat_the_file(config, monkeypatch):
    config.write_text("port = 1\nsettle_s = 1\nlease_s = 1")
    monkeypatch.setenv("SCANROOM_PORT", "2")
    monkeypatch.setenv("SCANROOM_SETTLE_S", "2")
    settings = load_settings(port=3, settle_s=None)
    assert (settings.port, settings.settle_s, settings.lease_s) == (3, 2, 1)


def test_a_file_saved_by_notepad_reads_the_same(config):
    config.write_text(FOLDER, encoding="utf-8")
    clean = load_settings()
    config.write_text(FOLDER, encoding="utf-8-sig", newline="\r\n")
    assert load_settings() == clean
    assert clean.folders[0].scanner == "Łódź"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot = 1", r"prot: no such setting\. Correct it in scanroom\.toml"),
        ("port = ", r"scanroom\.toml.*line 1|scanroom\.toml.*end of document"),
        ("[[folders]]\npath = 'a'\nfallback_mpp = 0", r"folders\.0\.fallback_mpp"),
        ("[[folders]]\npath = 'a'\nname_pattern = '.*'", "group named case"),
        ("[[folders]]\npath = ''", "path: it is empty"),
        ("folders = ['a', './a']", "listed twice"),
        ("qc_profile = 'strikt'", "qc_profile: .*'strict'"),
        ("webhook_secret = 's'\nwebhook_url = 'https://me:pw@localhost/'", "no user or password"),
        ("broker_url = 'amqp://host'", "Redis URL"),
        ("webhook_url = 'http://localhost'", "webhook_secret"),
    ],
)
def test_a_wrong_setting_is_named(config, text, message):
    config.write_text(text)
    with pytest.raises(ScanroomError, match=message):
        load_settings()


@pytest.mark.parametrize(("variable", "text"), [("SCANROOM_PORT", "x"), ("SCANROOM_FOLDERS", "/a")])
def test_a_wrong_variable_is_named(config, monkeypatch, variable, text):
    monkeypatch.setenv(variable, text)
    with pytest.raises(ScanroomError, match=variable):
        load_settings()


def test_a_child_process_gets_exactly_its_parents_settings(config, monkeypatch):
    config.write_text(f"webhook_secret = 's3cret'\nport = 1\n{FOLDER}", encoding="utf-8")
    monkeypatch.setenv("SCANROOM_DATABASE_URL", "postgresql://production")
    parent = load_settings().model_copy(update={"database_url": None})
    with mock.patch.dict(os.environ, parent.environment(), clear=True):
        assert load_settings() == parent


def test_the_manual_describes_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "configuration.md").read_text(encoding="utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []
