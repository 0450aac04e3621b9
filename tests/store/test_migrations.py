import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from scanroom.config.settings import Settings
from scanroom.errors import ScanroomError
from scanroom.store.database import Database
from scanroom.store.migrations import revisions, stored_revision
from scanroom.store.tables.base import Base

OPEN = "from scanroom.cli.common import open_store; open_store(None, create=True)"


@pytest.fixture
def settings(settings_on_each_database):
    return settings_on_each_database


def test_the_migrations_build_the_tables_that_the_code_declares(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_roles_that_start_together_migrate_once(settings):
    command = [sys.executable, "-c", OPEN]
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(subprocess.run, command, env=settings.environment()) for _ in range(3)]
    assert [run.result().returncode for run in runs] == [0, 0, 0]
    with Database(settings).engine.connect() as connection:
        assert stored_revision(connection) == revisions()[-1]


def test_a_newer_database_is_refused(settings, database):
    with database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ScanroomError, match="newer Scanroom"):
        Database.open(settings)


def test_a_data_folder_may_have_any_name(tmp_path):
    settings = Settings(data=tmp_path / "100%25 sûr? #1")
    Database.open(settings).close()
    assert settings.database_file.is_file()
