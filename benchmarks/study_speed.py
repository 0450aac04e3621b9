"""Time to analyse a reader study, against a plain loop over the resamples with scikit-learn.

The loop computes only the readers' kappas against the consensus, a small part of the analysis. It
runs a few resamples, and its time is scaled up to all of them.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score
from sqlalchemy import insert

from benchmarks.timing import scanroom, seconds
from scanroom.app import create_app
from scanroom.config.settings import Settings
from scanroom.sheets import csv_bytes
from scanroom.store import accounts, tokens
from scanroom.store.database import Database
from scanroom.store.tables.accounts import Purpose
from scanroom.store.tables.base import utcnow
from scanroom.store.tables.studies import Participant, Read, Study, StudySlide
from scanroom.study.analysis import analyse
from scanroom.study.design import RESAMPLES, TRIAL_PHASES
from scanroom.study.grades import written
from scanroom.study.simulation import Population, simulate

SIZES = ((5, 19), (20, 500), (20, 2000))
LOOPED = 5
PAGES = {
    "results_s": "results",
    "progress_s": "progress",
    "pdf_s": "exports/report.pdf",
    "csv_s": "exports/reads.csv",
}


def loop(study):
    random = np.random.default_rng(0)
    for _ in range(LOOPED):
        cases = random.integers(len(study.cases), size=len(study.cases))
        for grades in study.grades.reshape(-1, len(cases)):
            cohen_kappa_score(
                grades[cases], study.consensus[cases], labels=range(6), weights="quadratic"
            )


def command(study, folder):
    columns = {**study.references, "consensus": study.consensus, "model": study.model}
    rows = (
        [c, r, study.phases[p], grade, study.seconds[p, r, c], *(v[c] for v in columns.values())]
        for (p, r, c), grade in np.ndenumerate(study.grades)
    )
    table = folder / "reads.csv"
    table.write_bytes(csv_bytes(["case", "reader", "phase", "grade", "seconds", *columns], rows))
    arguments = ["agreement", table, "--json", "--consensus", "consensus", "--model", "model"]
    arguments += [f"--reference={name}" for name in study.references]
    return scanroom(*arguments)["seconds"]


def pages(study, folder):
    """Seconds for the coordinator's pages and exports, with the same reads in a database."""
    settings = Settings(data=folder / f"data-{len(study.cases)}", database_url=None)
    app = create_app(settings)
    with Database(settings).write() as session:
        store(session, study)
        user = accounts.create_user(session, "coordinator", ["coordinator"])
        headers = {"Authorization": f"Bearer {tokens.issue(session, Purpose.API, user)}"}

    def get(path):
        response = app.test_client().get(f"/studies/1/{path}", headers=headers)
        assert response.status_code == 200, response.text

    get("results")  # compiles the templates
    return {name: seconds(partial(get, path)) for name, path in PAGES.items()}


def store(session, study):
    phases = [phase.value for phase in TRIAL_PHASES]
    slides = [
        StudySlide(number=at + 1, model_score=written(grade))
        for at, grade in enumerate(study.model.tolist())
    ]
    people = [Participant(name=n, code=n, phase_names=phases) for n in study.readers]
    seniors = [Participant(name=n, code=n, phase_names=["reference"]) for n in study.references]
    terms = {"title": "Simulated", "simulated": True, "seed": 0, "protocol": [], "state": "closed"}
    session.add(Study(slides=slides, participants=people + seniors, started_at=utcnow(), **terms))
    session.flush()
    reads = [
        (people[r], phases[p], c, grade, study.seconds[p, r, c])
        for (p, r, c), grade in np.ndenumerate(study.grades)
    ] + [
        (senior, "reference", c, grade, None)
        for senior, grades in zip(seniors, study.references.values(), strict=True)
        for c, grade in enumerate(grades)
    ]
    keys = "participant_id", "phase", "slide_id", "position", "answer", "seconds"
    rows = ((p.id, phase, slides[c].id, c + 1, written(g), s) for p, phase, c, g, s in reads)
    session.execute(insert(Read), [dict(zip(keys, row, strict=True)) for row in rows])


def measure(readers, cases, folder):
    study = simulate(Population(), readers, cases, seed=0)
    analysis_s = seconds(lambda: analyse(study), repeats=3)
    loop_s = seconds(lambda: loop(study)) * RESAMPLES / LOOPED
    return {
        "readers": readers,
        "slides": cases,
        "analysis_s": analysis_s,
        "command_s": command(study, folder),
        **pages(study, folder),
        "loop_s": loop_s,
        "times_faster": loop_s / analysis_s,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(readers, cases, Path(folder)) for readers, cases in SIZES]
    if args.json:
        print(json.dumps(results, indent=2))
        return
    columns = [key for key in results[0] if key.endswith("_s")]
    print(f"| Readers x slides x phases | {' | '.join(columns)} | Loop / analysis |")
    print("|---" * (len(columns) + 2) + "|")
    for row in results:
        cells = " | ".join(f"{row[key]:.2f}" for key in columns)
        print(f"| {row['readers']} x {row['slides']} x 3 | {cells} | {row['times_faster']:.0f} |")


if __name__ == "__main__":
    main()
