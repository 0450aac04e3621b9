import pytest
from sqlalchemy import select

from scanroom.store.tables.studies import LogEntry, Read, ReadEvent
from tests.fixtures.studies import Sitting, read_phase


@pytest.fixture
def reader(client_as):
    return client_as("reader")


@pytest.fixture
def stored(database):
    def read(sitting):
        with database.read() as session:
            return session.scalar(select(Read).filter_by(alias=sitting.alias))

    return read


def test_the_washout_holds_for_each_slide_from_its_own_last_read(
    make_study, reader, move_clock, stored
):
    _, url = make_study({reader: ["wsi", "ai"]})
    first = Sitting.begin(reader, url, "wsi")
    first.answer("benign")
    move_clock(days=5)
    read_phase(reader, url, "wsi")
    move_clock(days=14, hours=23)
    assert not Sitting.begin(reader, url, "ai")
    move_clock(hours=1)
    (again,) = read_phase(reader, url, "ai")
    assert (stored(again).slide_id, stored(again).washout_days) == (
        stored(first).slide_id,
        pytest.approx(20, abs=0.01),
    )
    move_clock(days=5)
    assert len(read_phase(reader, url, "ai")) == 2


def test_a_phase_waits_for_the_one_before_and_for_its_date(make_study, reader, move_clock):
    _, url = make_study({reader: ["microscope", "wsi", "ai"]}, washout_days=0, ai_date="2999-01-01")
    Sitting.begin(reader, url, "microscope").answer("benign")
    assert not Sitting.begin(reader, url, "wsi")
    read_phase(reader, url, "microscope")
    assert len(read_phase(reader, url, "wsi")) == 3
    assert not Sitting.begin(reader, url, "ai")
    assert "2999-01-01" in reader.get("/reading").text


def test_the_washout_carries_over_from_an_earlier_study(make_study, reader):
    boss, pilot = make_study({reader: ["ai"]}, slides=[0, 1])
    read_phase(reader, pilot, "ai")
    boss.post(f"{pilot}/close")
    _, url = make_study({reader: ["wsi"]})
    assert len(read_phase(reader, url, "wsi")) == 1


def test_an_override_needs_a_reason_and_is_a_deviation(make_study, reader, session):
    boss, url = make_study({reader: ["wsi", "ai"]})
    assert "nothing to waive" in boss.post(f"{url}/people/1/early", data={"reason": "x"}).text
    read_phase(reader, url, "wsi")
    assert boss.post(f"{url}/people/1/early").status_code == 400
    assert not Sitting.begin(reader, url, "ai")
    boss.post(f"{url}/people/1/early", data={"reason": "Leaves on Monday"})
    assert len(read_phase(reader, url, "ai")) == 3
    entry = session.scalar(select(LogEntry).filter_by(deviation=True))
    assert (entry.reason, "20.0 days early" in entry.text) == ("Leaves on Monday", True)


def test_practice_comes_first_and_is_not_analysed(make_study, reader):
    boss, url = make_study({reader: ["wsi", "ai"]}, practice=[5])
    sittings = read_phase(reader, url, "wsi")
    assert ["does not count" in each.page for each in sittings] == [True, False, False, False]
    assert not Sitting.begin(reader, url, "ai")
    assert boss.get(f"{url}/exports/analysis.json").json["phases"][0]["counts"]["assigned"] == 3


def test_the_time_survives_a_reload_a_lapse_and_events_sent_twice(
    make_study, reader, move_clock, stored, session
):
    _, url = make_study({reader: ["wsi"]})
    first = Sitting.begin(reader, url, "wsi")
    first.send("shown")
    move_clock(seconds=100)
    late = {"tab": first.state["tab"], "events": [[2, "left", 80]]}
    for _ in range(2):
        assert reader.post(f"{first.url}/events", json=late).json == {"live": True}
    second = Sitting.begin(reader, url, "wsi")
    assert second.alias == first.alias
    second.send("shown")
    move_clock(seconds=25)
    second.answer("4+3")
    assert stored(first).seconds == pytest.approx(45, abs=4)
    assert first.send("beat").json == {"live": False}
    kinds = session.scalars(select(ReadEvent.kind).order_by(ReadEvent.at)).all()
    assert kinds == ["opened", "shown", "left", "opened", "shown", "answered"]


def test_the_stopwatch_lives_on_the_server_and_typed_times_are_marked(
    make_study, reader, move_clock, stored
):
    _, url = make_study({reader: ["microscope"]})
    clocked = Sitting.begin(reader, url, "microscope")
    clocked.send("watch-started")
    move_clock(seconds=200)
    reloaded = Sitting(reader, clocked.url)
    assert (reloaded.state["running"], reloaded.state["seconds"]) == (
        True,
        pytest.approx(200, abs=4),
    )
    reloaded.answer("benign")
    typed = Sitting.begin(reader, url, "microscope")
    for doubtful in "1.35", "0":
        assert typed.answer("3+3", time=doubtful).status_code == 400
    typed.answer("3+3", time="1:35")
    untimed = Sitting.begin(reader, url, "microscope")
    untimed.send("watch-started")
    move_clock(hours=15)
    untimed.answer("benign")
    found = [(stored(each).seconds, stored(each).typed) for each in (clocked, typed, untimed)]
    assert found == [(pytest.approx(200, abs=4), False), (95, True), (None, False)]


@pytest.mark.parametrize(
    "report",
    [
        {"answer": "7"},
        {"answer": "3+3", "time": "60"},
        {"answer": "3+3", "tab": "00000000"},
        {"answer": "3+3", "events": [[1, "watch-started", 50]]},
        {"answer": "3+3", "events": [[1, "shown", -5]]},
        {"answer": "3+3", "comment": "x" * 1001},
    ],
)
def test_an_answer_that_does_not_fit_is_refused(make_study, reader, stored, report):
    _, url = make_study({reader: ["wsi"]})
    sitting = Sitting.begin(reader, url, "wsi")
    assert sitting.send(path="answer", **report).status_code == 400
    assert stored(sitting).answer is None


def test_an_answer_locks_and_is_amended_with_a_reason_until_the_next_phase(
    make_study, reader, stored, session
):
    _, url = make_study({reader: ["wsi", "ai"]}, washout_days=0)
    sitting, *_ = read_phase(reader, url, "wsi")
    assert "has its answer already" in sitting.answer("5+5").json["error"]
    amend = f"{sitting.url}/amend"
    assert reader.post(amend, data={"answer": "4+3"}).status_code == 400
    assert stored(sitting).answer == "3+4"
    reader.post(amend, data={"answer": "4+3", "reason": "Slipped"})
    assert (stored(sitting).answer, stored(sitting).first_answer) == ("4+3", "3+4")
    assert "from 3+4 to 4+3" in session.scalar(select(LogEntry.text).filter_by(reason="Slipped"))
    Sitting.begin(reader, url, "ai")
    assert reader.post(amend, data={"answer": "5+5", "reason": "The AI said"}).status_code == 400
    assert "4+3" not in reader.get(url.replace("studies", "reading") + "/wsi").text
