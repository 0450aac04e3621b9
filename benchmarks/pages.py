"""How long every page and list call takes with 100,000 slides stored, against 1,000.

The routes come from the app's own map, so a new page is timed without being listed here. A time
covers the session check, the queries, the audit entry and the rendering, but not the network.
"""

import argparse
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks import archive
from benchmarks.servers import PostgreSQL
from benchmarks.timing import seconds
from scanroom.app import create_app
from scanroom.app.context import db
from scanroom.config.settings import Settings
from scanroom.store import accounts, tokens
from scanroom.store.tables.accounts import Purpose
from scanroom.store.worklist import View

TARGET_MS = 200
BASELINE_SLIDES = 1000


def urls(app, slides):
    """Every GET that takes no argument but a slide, except downloads; then the costly variants."""
    for rule in app.url_map.iter_rules():
        if "GET" in rule.methods and rule.arguments <= {"scan_id"} and "." not in rule.rule:
            yield rule.rule.replace("<int:scan_id>", "403")
    yield from (f"/worklist?view={view}" for view in View)
    for sort in ("name", "case", "grade", "tumour"):
        yield from (f"/worklist?sort={sort}", f"/worklist?sort={sort}&page={slides // 100}")
    yield from (
        "/worklist?q=s000050",
        "/worklist?q=nothing",
        "/worklist?q=nothing&sort=grade",
        "/worklist?q=a1+he&sort=grade&order=asc",
        "/worklist?scanner=Scanner+2&grade=cancer&qc=pass",
        "/worklist?signed_off=no",
        "/worklist?signed_off=yes",
        f"/worklist?page={slides // 50}",
        f"/worklist?view=all&sort=tumour&page={slides // 100}",
        "/api/v1/slides?per_page=200&order=asc",
        "/cases?q=0050",
        f"/cases?page={slides // 200}",
        "/studies/1",
    )


def measure(settings, slides, repeats):
    """Milliseconds, by user and address."""
    app, found = create_app(settings), {}
    for username in archive.USERS:
        with app.app_context():
            user = accounts.find_user(db.session, username)
            secret = tokens.issue(db.session, Purpose.SESSION, user)
            db.session.commit()
        client = app.test_client()
        with client.session_transaction() as cookie:
            cookie["token"] = secret
        for url in urls(app, slides):
            status = client.get(url).status_code  # The first call compiles the template.
            assert status < 500, url
            if status == 200:
                found[username, url] = [_time_ms(client, url) for _ in range(repeats)]
    with app.app_context():
        db.engine.dispose()
    return found


def _time_ms(client, url):
    return seconds(lambda: client.get(url).get_data()) * 1000


def run(database, slides, repeats):
    times = []
    with ExitStack() as stack:
        server = stack.enter_context(PostgreSQL()) if database == "postgresql" else None
        for count in (BASELINE_SLIDES, slides):
            data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            settings = Settings(data=data, database_url=server and server.new_database())
            archive.fill(settings, count)
            times.append(measure(settings, count, repeats if count == slides else 3))
    few, many = times
    rows = [
        {
            "user": user,
            "url": url,
            "median_ms": round(float(np.median(each)), 1),
            "p95_ms": round(float(np.percentile(each, 95)), 1),
            "times_baseline": round(float(np.median(each) / np.median(few[user, url])), 1)
            if (user, url) in few
            else None,
        }
        for (user, url), each in many.items()
    ]
    return sorted(rows, key=lambda row: -row["p95_ms"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=["sqlite", "postgresql"], default="sqlite")
    parser.add_argument("--slides", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    rows = run(options.database, options.slides, options.repeats)
    if options.json:
        print(json.dumps({"database": options.database, "slides": options.slides, "calls": rows}))
        return
    print(f"  p95 ms  median  × {BASELINE_SLIDES:,} slides")
    for row in rows:
        figures = f"{row['p95_ms']:8.1f}{row['median_ms']:8.1f}{row['times_baseline'] or '–':>8}"
        print(f"{figures}  {row['user']:8} {row['url']}")
    slow = sum(row["p95_ms"] >= TARGET_MS for row in rows)
    print(f"{slow} of {len(rows)} calls take {TARGET_MS} ms or more at p95.")


if __name__ == "__main__":
    main()
