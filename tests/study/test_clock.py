import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanroom.study.clock import Event, Kind, reading_seconds, stopwatch_runs


def events(script):
    """ "5a:shown" is the event "shown" in tab "a" at 5 s."""
    steps = [step.split(":") for step in script.split()]
    return [Event(float(when[:-1]), when[-1], Kind(kind)) for when, kind in steps]


@pytest.mark.parametrize(
    ("script", "seconds"),
    [
        pytest.param("0a:opened 4a:shown 9a:beat 14a:answered", 10, id="loading is not counted"),
        pytest.param("0a:shown 5a:hidden 20a:shown 23a:answered", 8, id="hidden tab"),
        pytest.param("0a:shown 5a:break 900a:shown 903a:answered", 8, id="break"),
        pytest.param("0a:shown 5a:left 6b:opened 7b:shown 9b:answered", 7, id="reload"),
        pytest.param("0a:shown 2b:shown 6a:hidden 8b:answered", 8, id="two windows count once"),
        pytest.param("0a:shown 1b:shown 8b:answered 12a:beat", 8, id="nothing after the answer"),
        pytest.param("0a:shown 5a:beat 600b:shown 602b:answered", 7, id="crash"),
        pytest.param("0a:shown 5a:beat 600a:beat 602a:answered", 7, id="sleep"),
        pytest.param("0a:watch-started 9a:left 95b:opened 99b:answered", 99, id="stopwatch"),
        pytest.param(
            "0a:watch-started 60b:watch-stopped 90b:watch-started 95b:answered", 65, id="restarted"
        ),
        pytest.param("0a:opened 9a:answered", None, id="no clock is not zero seconds"),
    ],
)
def test_only_time_with_the_slide_counts(script, seconds):
    assert reading_seconds(events(script)) == seconds


def test_the_minutes_before_an_idle_pause_are_taken_back():
    beats = " ".join(f"{second}a:beat" for second in range(5, 340, 5))
    assert reading_seconds(events(f"0a:shown {beats} 340a:idle 900a:shown 902a:answered")) == 42


def test_the_stopwatch_runs_until_any_tab_stops_it():
    assert stopwatch_runs(events("0a:watch-started 5a:left"))
    assert not stopwatch_runs(events("0a:watch-started 5b:watch-stopped"))


@given(
    st.lists(
        st.builds(Event, st.integers(0, 400), st.sampled_from("ab"), st.sampled_from(Kind)),
        min_size=1,
        unique_by=lambda event: event.at_s,
    )
)
def test_a_time_never_exceeds_the_span_and_ignores_the_order_of_arrival(raw):
    seconds = reading_seconds(raw)
    assert seconds is None or 0 < seconds <= max(raw).at_s - min(raw).at_s
    assert reading_seconds(raw[::-1]) == seconds
