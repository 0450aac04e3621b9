"""What `python -m benchmarks` times. A feature takes an empty folder, and yields rows."""

from dataclasses import dataclass

from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import STAFF, Purpose


@dataclass(frozen=True)
class Row:
    feature: str
    via: str
    input: str
    seconds: float
    baseline: str
    baseline_s: float
    aim: float = 10
    """The highest ratio that is good. Ten times the input may take ten times as long."""
    peak_mb: int | None = None

    @property
    def ratio(self):
        return self.seconds / self.baseline_s

    @property
    def gap(self):
        return self.ratio / self.aim


def tenfold(unit, usual, measure):
    """Rows for `measure(size)`, which gives seconds by feature and interface."""
    small, large = measure(usual), measure(10 * usual)
    for key, large_s in large.items():
        yield Row(*key, f"{10 * usual:,} {unit}", large_s, f"{usual:,}", small[key])


def api_headers(database):
    """Those of a new user with every staff role."""
    with database.write() as session:
        user = accounts.create_user(session, "timer", STAFF)
        return {"Authorization": f"Bearer {tokens.issue(session, Purpose.API, user)}"}
