import json
from urllib.parse import urlsplit

import pytest
from typer.testing import CliRunner

from scanroom.cli.main import app as cli
from scanroom.errors import ScanroomError


@pytest.fixture
def users(settings):
    def run(*words):
        words = ["users", *words, "--data", str(settings.data)]
        return CliRunner().invoke(cli, words, catch_exceptions=False).stdout.strip()

    return run


def test_a_lost_password_is_replaced_through_the_newest_link(users, client):
    first = urlsplit(users("add", "ada", "admin", "Pathologist")).path
    second = urlsplit(users("reset", "ADA")).path
    chosen = {"password": "violet core needle", "again": "violet core needle"}
    assert client.post(first, data=chosen).status_code == 410
    assert client.post(second, data=chosen).status_code == 303
    assert json.loads(users("list", "--json")) == [
        {"username": "ada", "name": "ada", "roles": ["admin", "pathologist"], "state": "active"}
    ]


def test_a_token_follows_its_users_roles_and_ends_with_the_account(users, client):
    users("add", "lis", "technician")
    bearer = {"Authorization": f"Bearer {users('token', 'lis')}"}
    assert client.get("/sign-off", headers=bearer).status_code == 403
    users("roles", "lis", "pathologist")
    assert client.get("/sign-off", headers=bearer).status_code == 200
    users("disable", "lis")
    assert users("enable", "lis") == "lis (invited): pathologist"
    assert client.get("/sign-off", headers=bearer).status_code == 401


def test_unknown_users_and_roles_are_named(users, database):
    with pytest.raises(ScanroomError, match="no user 'nobody'"):
        users("reset", "nobody")
    with pytest.raises(ScanroomError, match="admin, technician"):
        users("add", "ada", "boss")
