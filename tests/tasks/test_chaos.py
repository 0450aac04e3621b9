"""The short form of benchmarks/chaos.py: every fault once, with fewer slides and shorter waits."""

import pytest

from benchmarks import chaos


@pytest.mark.parametrize("stack", ["embedded", "scale-out"])
def test_no_slide_is_lost_doubled_or_stuck_whatever_fails(stack, request):
    if stack == "scale-out":
        for server in ("postgresql", "redis"):
            request.getfixturevalue(server)  # Skips where one is not installed.
    quick = {"settle_s": 0.3, "scan_interval_s": 0.5, "lease_s": 6, "retry_backoff_s": 0.2}
    report = chaos.run(stack, slides=3 * len(chaos.FAULTS), seed=1, outage_s=2, **quick)

    assert (report["lost"], report["doubled"], report["stuck"]) == ([], [], [])
    assert sum(fault["interrupted"] for fault in report["faults"].values()) > 0
    assert [report["faults"][name]["attempts_spent"] for name in chaos.OUTAGES] == [0, 0, 0]
    for state, reason in report["poison"].values():
        assert state == "failed"
        assert "3 attempts" in reason
    assert report["doctor_finds_it_whole"]
