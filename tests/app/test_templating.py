from flask import render_template_string
from hypothesis import given
from hypothesis import strategies as st

from scanroom.app.templating import axis_ticks, duration, number, percent


@given(st.lists(st.none() | st.integers(-(10**9), 10**9).map(lambda n: n / 1000), max_size=6))
def test_an_axis_spans_its_values_in_a_few_steps(values):
    ticks = axis_ticks(values)
    assert 2 <= len(ticks) <= 8 and ticks == sorted(set(ticks))
    assert all(ticks[0] - 1e-3 < value < ticks[-1] + 1e-3 for value in values if value is not None)


def test_what_is_unknown_or_tiny_never_reads_as_zero():
    assert number(None) == number(float("nan")) == percent(None) == duration(None) == "–"
    assert [percent(share) for share in (0, 0.1, 31.4)] == ["0%", "<1%", "31%"]
    assert [duration(s) for s in (1.23, 45, 600, 7200)] == ["1.2 s", "45 s", "10 min", "2.0 h"]


def test_charts_leave_gaps_and_keep_labels_as_text(app):
    with app.test_request_context():
        drawn = render_template_string(
            """{% import "charts.html" as charts %}
            {{ charts.line("t", labels, {"a": values}) }} {{ charts.line("t", [], {}) }}
            {{ charts.bars("t", labels, values, intervals=[(-1, 2), none, (none, none)]) }}
            {{ charts.heatmap("t", ["r"], labels, [values]) }}""",
            labels=["<i>", "b", "c"],
            values=[1, None, -3],
        )
    assert "<i>" not in drawn and "None" not in drawn
    assert drawn.count("<circle") == drawn.count("<rect") == 2
