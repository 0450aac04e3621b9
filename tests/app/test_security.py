import pytest

from scanroom.app import create_app


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:8000", 200), ("127.0.0.1", 200), ("[::1]:80", 200), ("rebound.example", 421)],
)
def test_only_our_own_host_names_are_answered(client, host, status):
    assert client.get("/sign-in", headers={"Host": host}).status_code == status


def test_pages_are_neither_cached_nor_free_to_run_other_scripts(client_as):
    for url in ("/account", "/nowhere"):
        answer = client_as("reader").get(url)
        assert answer.headers["Cache-Control"] == "no-store"
        assert "script-src 'self';" in answer.headers["Content-Security-Policy"]
        assert "not a medical device" in answer.text


def test_behind_https_the_cookie_is_secure_and_links_use_the_public_address(settings):
    from scanroom.app.context import external_url

    app = create_app(settings.model_copy(update={"public_url": "https://lab.example"}))
    answer = app.test_client().get("/sign-in", headers={"Host": "lab.example"})
    cookie = answer.headers["Set-Cookie"]
    assert cookie.startswith("__Host-") and {"Secure", "HttpOnly"} <= set(cookie.split("; "))
    with app.test_request_context():
        assert external_url("accounts.accept", token="t") == "https://lab.example/invitation/t"


def test_each_instance_makes_and_keeps_a_private_key_of_its_own(app, settings, tmp_path):
    other = create_app(settings.model_copy(update={"data": tmp_path / "other"}))
    assert create_app(settings).secret_key == app.secret_key != other.secret_key
    assert (settings.data / "secret-key").stat().st_mode & 0o077 == 0


def test_a_number_too_large_for_the_database_is_no_fault(client_as):
    admin = client_as("admin")
    assert admin.get(f"/slides/{10**30}").status_code == 404
    assert admin.get(f"/audit?before={10**30}").status_code == 400
