"""A link to itself stands in for a path that cannot be reached, since root is never denied."""

import pytest

from scanroom.config.paths import is_file, is_folder, present
from scanroom.config.settings import load_settings
from scanroom.pipeline.batch import require_whole
from scanroom.store import artifacts
from scanroom.store.backup import back_up

UNREACHABLE = pytest.RaisesExc(OSError, match="symbolic links")


def unreachable(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(path)
    return path


def test_only_what_is_not_there_is_absent(tmp_path):
    (tmp_path / "file").touch()
    assert present(tmp_path) and present(tmp_path / "file")
    assert not any(present(tmp_path / name) for name in ("none", "file/below", "nul\0"))


def test_files_and_folders_are_told_apart(tmp_path):
    (tmp_path / "file").touch()
    paths = tmp_path / "file", tmp_path, tmp_path / "none"
    assert [is_file(path) for path in paths] == [True, False, False]
    assert [is_folder(path) for path in paths] == [False, True, False]


def test_an_unreachable_slide_is_refused_with_the_cause(tmp_path):
    with UNREACHABLE:
        require_whole(unreachable(tmp_path / "a.svs"))


def test_unreachable_settings_do_not_give_way_to_the_defaults(tmp_path, monkeypatch):
    monkeypatch.chdir(unreachable(tmp_path / "scanroom.toml").parent)
    with UNREACHABLE:
        load_settings()


def test_a_backup_does_not_skip_an_unreachable_file(settings, database, tmp_path):
    unreachable(settings.data / "models" / "model.onnx")
    with UNREACHABLE:
        back_up(settings, database, tmp_path / "backup", lambda _: None)


def test_an_unreachable_folder_does_not_count_as_erased(settings):
    unreachable(settings.artifacts / artifacts.job_folder(1))
    with UNREACHABLE:
        artifacts.remove_job(settings, 1)
