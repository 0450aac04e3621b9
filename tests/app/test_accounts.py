import re
from datetime import timedelta

import pytest
from sqlalchemy import select, update

from scanroom.errors import ScanroomError
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import AuditEntry, Purpose, SignInAttempt, Token
from scanroom.store.tables.base import utcnow

PASSWORD = "violet core needle"
CHOSEN = {"password": PASSWORD, "again": PASSWORD}


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    from werkzeug.security import generate_password_hash

    def quick(password):
        return generate_password_hash(password, "pbkdf2:sha256:1")

    monkeypatch.setattr(accounts, "generate_password_hash", quick)


@pytest.fixture
def ewa(database):
    with database.write() as session:
        return accounts.create_user(session, "Ewa", ["pathologist"], password=PASSWORD)


def sign_in(client, password=PASSWORD, url="/sign-in", username="ewa", **options):
    return client.post(url, data={"username": username, "password": password}, **options)


def is_signed_in(client, **headers):
    return client.get("/sign-off/agreement", headers=headers).status_code == 200


def shown_once(answer):
    return re.search(r'readonly value="([^"]+)"', answer.text)[1]


def test_the_setup_link_makes_one_administrator_and_then_ends(app, client, database):
    with database.write() as session:
        first, second = (tokens.issue(session, Purpose.SETUP, None) for _ in range(2))
    assert client.post("/setup/guess", data={"username": "x", **CHOSEN}).status_code == 410
    assert "10 to 256" in client.post(f"/setup/{first}", data={"username": "ada"}).text
    assert client.post(f"/setup/{first}", data={"username": "ada", **CHOSEN}).status_code == 303
    assert client.get("/users").status_code == 200
    for link in (first, second):
        late = app.test_client().post(f"/setup/{link}", data={"username": "eve", **CHOSEN})
        assert late.status_code == 410


def test_a_user_name_is_matched_whatever_its_case(client, ewa):
    sign_in(client, username=" EWA ")
    assert is_signed_in(client)


def test_a_wrong_password_and_an_unknown_user_get_the_same_answer(client, ewa, session):
    answers = sign_in(client, "wrong"), sign_in(client, username=PASSWORD)
    assert all("user name or the password is wrong" in answer.text for answer in answers)
    assert not is_signed_in(client)
    assert session.scalars(select(AuditEntry.detail)).all() == ["ewa", "(no such user)"]


def test_guessing_is_throttled_without_locking_the_user_out_elsewhere(app, client, ewa, database):
    assert [sign_in(client, "wrong").status_code for _ in range(6)] == [400] * 5 + [429]
    assert sign_in(client).status_code == 429
    elsewhere = {"environ_base": {"REMOTE_ADDR": "127.0.0.2"}}
    assert sign_in(app.test_client(), **elsewhere).status_code == 303
    with database.write() as session:
        session.execute(update(SignInAttempt).values(at=utcnow() - timedelta(minutes=16)))
    assert sign_in(client).status_code == 303


def test_guessing_from_many_addresses_is_throttled_too(ewa, session):
    for number in range(accounts.TRIES_PER_USER_OR_ADDRESS):
        assert not accounts.check_password(session, "ewa", "wrong", f"address {number}")
    with pytest.raises(accounts.Throttled):
        accounts.check_password(session, "ewa", PASSWORD, "another")


def test_signing_in_leads_on_only_within_the_site(app, ewa):
    assert sign_in(app.test_client(), url="/sign-in?next=/account").location == "/account"
    for away in ("//example.org", "/%5Cexample.org", "https://example.org", "/%09/example.org"):
        assert sign_in(app.test_client(), url=f"/sign-in?next={away}").location == "/"


def test_a_copied_cookie_dies_with_the_sign_out(app, client, ewa):
    sign_in(client)
    cookie = client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    client.post("/sign-out")
    client.set_cookie(cookie.key, cookie.value)
    assert not is_signed_in(client)


def test_a_session_lasts_while_it_is_used(client_as, database):
    def age(hours):
        with database.write() as session:
            token = session.scalar(select(Token))
            token.used_at -= timedelta(hours=hours)
            token.expires_at -= timedelta(hours=hours)

    client = client_as("technician")
    for hours in (11, 11, 13):
        assert is_signed_in(client)
        age(hours)
    assert not is_signed_in(client)
    assert client.get("/account", headers={"HX-Request": "true"}).headers["HX-Refresh"]


def test_changing_the_password_signs_other_browsers_out(client_as, ewa, client):
    here, there = client_as(username="ewa"), client_as(username="ewa")
    new = {"password": "another long one", "again": "another long one"}
    assert "is wrong" in here.post("/account/password", data={"current": "x", **new}).text
    here.post("/account/password", data={"current": PASSWORD, **new})
    assert is_signed_in(here) and not is_signed_in(there)
    assert sign_in(client, new["password"]).status_code == 303


def test_an_invitation_works_once_and_survives_a_typing_slip(app, client, client_as):
    invited = {"username": "lee", "roles": ["technician", "reader"]}
    link = shown_once(client_as("admin").post("/users", data=invited))
    assert "differ" in client.post(link, data={"password": PASSWORD, "again": "x"}).text
    client.post(link, data=CHOSEN)
    assert "technician, reader" in client.get("/account").text
    assert app.test_client().post(link, data=CHOSEN).status_code == 410


def test_a_link_is_no_api_token(client, client_as):
    link = shown_once(client_as("admin").post("/users", data={"username": "x", "roles": "admin"}))
    assert not is_signed_in(client, Authorization=f"Bearer {link.rpartition('/')[2]}")


def test_an_api_token_acts_for_its_user_until_it_is_revoked(client, client_as, session, settings):
    owner = client_as("technician")
    secret = shown_once(owner.post("/account", data={"label": "LIS"}))
    bearer = {"Authorization": f"Bearer {secret}"}
    assert is_signed_in(client, **bearer)
    assert client.post("/account", headers=bearer).status_code == 403
    assert not any(secret.encode() in file.read_bytes() for file in settings.data.glob("*.db*"))

    revoke = f"/account/tokens/{tokens.api_tokens(session, owner.user)[0].id}/revoke"
    assert client_as("technician").post(revoke).status_code == 404
    assert client_as("admin").post(revoke).status_code == 303
    assert not is_signed_in(client, **bearer)


def test_disabling_a_user_takes_effect_at_once(client, client_as, ewa):
    hers = client_as(username="ewa")
    client_as("admin").post(f"/users/{ewa.id}/edit", data={"roles": "pathologist"})
    assert not is_signed_in(hers)
    assert sign_in(client).status_code == 400


@pytest.mark.parametrize("change", [{"roles": "admin"}, {"roles": "reader", "active": "on"}])
def test_the_last_administrator_stays(client_as, change):
    admin = client_as("admin")
    back = {"Referer": "http://localhost/users"}
    url = f"/users/{admin.user.id}/edit"
    answer = admin.post(url, data=change, headers=back, follow_redirects=True)
    assert answer.request.path == "/users" and "is the last administrator" in answer.text


@pytest.mark.parametrize("username", ["", "two words", "EWA", "<b>", "x" * 65])
def test_an_unusable_user_name_is_refused(session, ewa, username):
    with pytest.raises(ScanroomError, match="user name"):
        accounts.create_user(session, username, ["reader"])
