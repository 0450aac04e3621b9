import csv
import io
import re

import pypdf
from playwright.sync_api import expect
from sqlalchemy import select

from scanroom.store.tables.studies import Read, ReadEvent

HIDE_TAB = """hidden => {
  Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def download(page, name):
    with page.expect_download() as started:
        follow(page, name)
    return started.value.path().read_bytes()


def sent(page, kind):
    """Waits until the server has the clock event."""
    return page.expect_response(lambda response: f'"{kind}"' in (response.request.post_data or ""))


def wait_until_ready(page):
    page.wait_for_load_state()
    if page.locator("#clock").count():
        expect(page.locator("#clock")).to_have_text("Timing")


def save(page, keys):
    page.keyboard.type(keys)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def design(page):
    """Returns the new reader's invite link."""
    page.goto("/studies")
    page.get_by_label("Title of a new study").fill("Three phases")
    press(page, "Create")
    follow(page, "Choose by hand")
    for number in 0, 2, 5:
        page.get_by_label(f"PLANTED-{number}.tiff").check()
    press(page, "Add to the study")
    page.get_by_label("Full name").fill("Dr Reader")
    page.get_by_label("User name").fill("dr.reader")
    press(page, "Add reader")
    table = "Slide;A;B\nPLANTED-0;Benign;benign\nPLANTED-2;3 + 4;4+3=7\nPLANTED-5;GG5;5+4\n"
    upload = {"name": "seniors.csv", "mimeType": "text/csv", "buffer": table.encode()}
    page.get_by_label("Import reference grades").set_input_files(upload)
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_label("Instructions for readers").fill("Grade the whole slide.")
    expect(page.get_by_role("button", name="Start the study")).to_be_disabled()
    press(page, "Save protocol")
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Start the study")
    press(page, "Invite link")
    return page.locator("input[readonly]").input_value()


def test_a_three_phase_study_runs_from_creation_to_export(
    page, new_page, live, sign_in, study_scans, move_clock, check_axe
):
    sign_in(page, "coordinator")
    link = design(page)
    follow(page, "Back to the study")
    check_axe(page)
    follow(page, "Exports")
    key = csv.DictReader(io.StringIO(download(page, "Unblinding key").decode("utf-8-sig")))
    file_of = {row["alias"]: int(row["file"][8]) for row in key}

    reader = new_page(base_url=live)
    heard = []
    reader.on("response", lambda response: heard.append(f"{response.url} {response.headers}"))
    reader.goto(link)
    for field in reader.locator("input[type=password]").all():
        field.fill("correct horse battery")
    reader.keyboard.press("Enter")
    expect(reader.get_by_text("Grade the whole slide.")).to_be_visible()

    def read(answers, seconds):
        press(reader, "Begin")
        for _ in answers:
            wait_until_ready(reader)
            heard.append(reader.content())
            if reader.locator("#stopwatch").count():
                with sent(reader, "watch-started"):
                    reader.keyboard.press("Space")
            move_clock(seconds=seconds)
            save(reader, answers[file_of[reader.locator("h1").inner_text()]])
        expect(reader.get_by_role("heading", name="Your reading")).to_be_visible()

    follow(page, "Progress")
    read({0: "b", 2: "43", 5: "45"}, seconds=120)
    expect(page.get_by_role("group", name="Dr Reader")).to_contain_text("waiting")
    move_clock(days=19)
    reader.reload()
    expect(reader.get_by_text("waiting")).to_be_visible()
    expect(reader.get_by_role("button", name="Begin")).to_have_count(0)
    move_clock(days=1)
    reader.reload()
    read({0: "b", 2: "4+3", 5: "d"}, seconds=1)
    assert not re.search("PLANTED|AI suggests|overlay.png", " ".join(heard))

    follow(page, "Progress")
    page.get_by_text("Open early").click()
    page.get_by_label("Reason, without names").first.fill("The reader is leaving")
    press(page, "Confirm")
    expect(page.get_by_text("listed as a deviation").first).to_be_visible()
    reader.reload()
    read({0: "b", 2: "n34", 5: "54"}, seconds=1)
    assert "AI suggests" in " ".join(heard)
    assert "PLANTED" not in " ".join(heard)

    follow(page, "Ties to adjudicate")
    follow(page, "Adjudicate")
    page.get_by_text("GG3").last.click()
    page.get_by_label("Who decided").fill("Both seniors together")
    press(page, "Save the decision")
    follow(page, "Progress")
    press(page, "Close the study")
    expect(page.get_by_role("row", name="Right alone, AI wrong")).to_contain_text("1 of 1")
    expect(page.get_by_role("row", name="Reads graded")).to_contain_text("1 deferred")
    check_axe(page)

    follow(page, "Exports")
    rows = list(csv.DictReader(io.StringIO(download(page, "Reads (CSV)").decode("utf-8-sig"))))
    assert all(float(row["seconds"]) >= 120 for row in rows if row["phase"] == "Microscope")
    assert all(float(row["washout_days"]) >= 20 for row in rows if row["phase"] == "WSI")
    assert sorted(row["grade"] for row in rows if row["phase"] == "WSI") == [
        "4+3",
        "benign",
        "deferred",
    ]
    report = pypdf.PdfReader(io.BytesIO(download(page, "Report (PDF)")))
    assert "The reader is leaving" in " ".join(
        " ".join(p.extract_text() for p in report.pages).split()
    )
    assert b"NM: 3\nBEGIN DATA:\n-1," in download(page, "iMRMC: cancer")


def test_the_clock_runs_only_while_the_slide_is_on_screen(
    request, client_as, make_study, move_clock, session, check_axe
):
    reader = client_as("reader")
    make_study({reader: ["ai"]}, slides=[2, 3])
    # Only now, because a live server asks the coordinator's test client for CSRF tokens too.
    page, sign_in = map(request.getfixturevalue, ("page", "sign_in"))
    sign_in(page, "reader", username=reader.user.username)
    held = []
    page.route("**/tiles/**", lambda route: held.append(route))
    page.goto("/reading")
    with page.expect_request("**/tiles/**"):
        press(page, "Begin")
    expect(page.locator("#clock")).to_have_text("Loading")
    assert session.scalars(select(ReadEvent.kind)).all() == ["opened"]
    with sent(page, "shown"):
        page.unroute("**/tiles/**")
    expect(page.locator("[data-drawn=grade]")).to_be_visible()
    check_axe(page)
    page.keyboard.type("35")

    move_clock(seconds=10)
    with sent(page, "hidden"):
        page.evaluate(HIDE_TAB, True)
    move_clock(seconds=25)
    with sent(page, "shown"):
        page.evaluate(HIDE_TAB, False)
    with sent(page, "break"):
        page.keyboard.press("p")
    expect(page.locator(".viewer")).to_be_hidden()
    move_clock(minutes=30)
    page.reload()
    wait_until_ready(page)
    second = page.context.new_page()
    second.goto(page.url)
    wait_until_ready(second)
    move_clock(seconds=10)
    second.keyboard.type("44")
    with second.expect_navigation():
        second.keyboard.press("Shift+Enter")
    expect(page.get_by_role("heading", name="Your reading")).to_be_visible()

    read = session.scalar(select(Read).where(Read.answer.is_not(None)))
    elapsed_s = (read.answered_at - read.opened_at).total_seconds()
    assert read.answer == "4+4"
    assert 20 <= read.seconds <= elapsed_s - 25 - 30 * 60
