"""Walks the whole route map, so that a new route cannot be left open."""

import io
import zipfile

import pytest
from sqlalchemy import select
from werkzeug.routing import AnyConverter, IntegerConverter

from scanroom.app import scans
from scanroom.app.access import STAFF, Role
from scanroom.slides.synthetic import write_slide
from scanroom.store.tables.scans import Scan

OPEN_TO_ANYONE = {"accounts.sign_in", "accounts.setup", "accounts.accept", "monitoring.health"}
OPEN_TO_READERS = {"accounts.home", "accounts.sign_out", "profile.index", "profile.change_password"}
ONE_ROLE_ONLY = {"users.": "admin", "audit.": "admin", "sign_offs.sign": "pathologist"}


def routes(app):
    """Each method of each rule, with 1 for every id. Signing out comes last."""
    for rule in sorted(app.url_map.iter_rules(), key=lambda r: r.endpoint == "accounts.sign_out"):
        if rule.endpoint != "static":
            values = {name: example(converter) for name, converter in rule._converters.items()}
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                yield rule.endpoint, method, rule.build(values)[1]


def example(converter):
    if isinstance(converter, AnyConverter):
        return min(converter.items)
    return 1 if isinstance(converter, IntegerConverter) else "x"


def test_nobody_reaches_only_the_doors(app, client):
    for endpoint, method, url in routes(app):
        page = client.open(url, method=method)
        data = client.open(url, method=method, headers={"Authorization": "Bearer made-up"})
        sent_away = page.status_code == 401 or (page.location or "").startswith("/sign-in")
        assert sent_away == (data.status_code == 401) == (endpoint not in OPEN_TO_ANYONE), url


@pytest.mark.parametrize("role", Role)
def test_a_role_reaches_what_is_meant_for_it_and_nothing_else(app, client_as, role):
    client_as("admin")  # User 1, whom the walk may edit.
    client = client_as(role)
    for endpoint, method, url in routes(app):
        if endpoint in OPEN_TO_ANYONE:
            continue
        declared = app.view_functions[endpoint].roles
        status = client.open(url, method=method, buffered=True).status_code
        assert status < 500, url
        if role not in declared or method == "GET":
            assert (status == 403) == (role not in declared), url
        if role == Role.READER and status != 403:
            assert endpoint in OPEN_TO_READERS or endpoint.startswith("reading."), url
        for prefix, only in ONE_ROLE_ONLY.items():
            assert status == 403 or role == only or not endpoint.startswith(prefix), url


def test_a_route_that_names_no_roles_is_closed(app, client_as):
    app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    assert client_as(*Role).get("/forgotten").status_code == 403


def test_no_change_is_accepted_without_the_csrf_token(app, client_as):
    app.config["WTF_CSRF_ENABLED"] = True
    client = client_as(*Role)
    for _, method, url in routes(app):
        if method != "GET":
            answer = client.open(url, method=method, json={})
            assert answer.status_code == 400 and "out of date" in answer.json["error"], url


def test_a_hidden_scan_shows_on_no_route(app, client_as, process_slide, tmp_path, monkeypatch):
    path = tmp_path / "planted_A1.tiff"
    write_slide(path, seed=1)
    process_slide(path, name_pattern="(?P<case>.+)_(?P<block>.+)")
    client = client_as(*STAFF)

    def showing():
        answers = {
            url: client.get(url, buffered=True) for _, method, url in routes(app) if method == "GET"
        }
        return answers, {url for url, answer in answers.items() if b"planted" in text_of(answer)}

    assert {"/slides/1", "/worklist"} <= {url.rstrip("/") for url in showing()[1]}
    monkeypatch.setattr(
        scans, "hidden_scans", lambda session, user: set(session.scalars(select(Scan.id)))
    )
    answers, leaks = showing()
    assert not leaks
    for url, answer in answers.items():
        assert b"/slides/1" not in answer.data, url
        if "scan_id" in app.url_map.bind("").match(url)[1]:
            assert answer.status_code == 404, url


def text_of(answer):
    if not answer.data.startswith(b"PK"):
        return answer.data
    with zipfile.ZipFile(io.BytesIO(answer.data)) as archive:
        return b"".join(archive.read(name) for name in archive.namelist())
