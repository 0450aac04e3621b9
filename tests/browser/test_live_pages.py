"""Parts of a page that poll the server, when nothing changes and when the server fails."""

import pytest
from playwright.sync_api import expect

POLL = "**/rows*"
MARKUP = "<div id=views hx-swap-oob=innerHTML>planted</div>"


@pytest.fixture
def worklist(page, sign_in):
    sign_in(page, "technician")
    page.goto("/")
    page.get_by_role("link", name="Worklist").first.click()
    await_polls(page, 1)
    return page


def await_polls(page, count):
    for _ in range(count):
        with page.expect_request_finished(lambda request: "/rows" in request.url):
            pass


def test_a_poll_that_brings_nothing_new_leaves_the_page_alone(worklist):
    await_polls(worklist, 1)
    before = worklist.query_selector("#rows > *")
    await_polls(worklist, 2)
    assert before.evaluate("(element) => element.isConnected")


@pytest.mark.parametrize(
    ("fail", "told"),
    [
        (lambda route: route.fulfill(status=503, json={"error": MARKUP}), MARKUP),
        (lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"), "out of date"),
        (lambda route: route.abort(), "out of date"),
    ],
    ids=["refused", "proxy", "unreachable"],
)
def test_a_failed_poll_is_told_and_changes_nothing_else(worklist, fail, told):
    worklist.expected_errors += ["Failed to load resource", "htmx:"]
    parts = worklist.locator("#views, #rows")
    before = parts.all_inner_texts()
    worklist.route(POLL, fail)
    expect(worklist.locator("#toast")).to_contain_text(told)
    assert parts.all_inner_texts() == before

    worklist.unroute(POLL)
    expect(worklist.locator("#toast")).to_be_hidden()


def test_a_poll_after_the_session_ended_leads_to_the_sign_in_page(worklist):
    worklist.expected_errors.append("401")
    worklist.context.clear_cookies()
    expect(worklist.get_by_label("Password")).to_be_visible()
