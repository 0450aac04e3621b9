"""The study's PDF report and its workbook."""

from dataclasses import asdict

from sqlalchemy.orm import Session

from scanroom.config import RESEARCH_NOTICE
from scanroom.report import TEMPLATES, render_pdf
from scanroom.sheets import excel_bytes
from scanroom.store.studies import changes, exports, protocol, reference, results
from scanroom.store.tables.studies import Study, StudyState
from scanroom.study import charts, summary
from scanroom.study.grades import written

SIMULATED = "Simulated: no person gave these grades or took these times."


def pdf(session: Session, study: Study) -> bytes:
    """It names no slide and no reader, so it can go to a journal."""
    analysis = results.analysis(session, study)
    details = summary.reader_tables(analysis)
    data = {
        "title": study.title,
        "simulated": SIMULATED if study.simulated else None,
        "synthetic": any(scan.synthetic for scan in protocol.scans_of(session, study).values()),
        "interim": study.state is StudyState.RUNNING,
        "started": study.started_at,
        "made": changes.now(),
        "protocol": study.protocol,
        "fingerprint": protocol.fingerprint(study),
        "methods": summary.methods(analysis),
        "overview": [asdict(chart) for chart in charts.overview(analysis)],
        "tables": [asdict(table) for table in summary.headline_tables(analysis)],
        "confusions": [asdict(chart) for chart in charts.confusions(analysis)],
        "agreements": [asdict(charts.agreement(phase)) for phase in analysis.phases],
        "details": [asdict(table) for table in (*details, _reference_table(session, study))],
        "log": [[e.at, e.text, e.reason, e.deviation] for e in study.log],
    }
    return render_pdf(TEMPLATES / "study.typ", data)


def workbook(session: Session, study: Study) -> bytes:
    """The reads come first, so that `scanroom agreement` and other programs find them."""
    about = [
        ["Title", study.title],
        ["Notice", f"{SIMULATED if study.simulated else ''} {RESEARCH_NOTICE}".strip()],
        *(study.protocol or []),
        ["Fingerprint", protocol.fingerprint(study)],
    ]
    tables = summary.headline_tables(results.analysis(session, study))
    return excel_bytes(
        {
            "Reads": exports.reads(session, study),
            **{table.title: (table.header, table.rows) for table in tables},
            "Protocol": (["heading", "text"], about),
            "Log": exports.log(study),
        }
    )


def _reference_table(session: Session, study: Study) -> summary.Table:
    rows = [
        [
            verdict.slide.code,
            *(answer or summary.NOTHING for answer in verdict.answers),
            written(verdict.level) if verdict.is_settled else summary.NOTHING,
            verdict.basis,
            verdict.slide.model_score or summary.NOTHING,
        ]
        for verdict in reference.verdicts(session, study)
    ]
    header = ["Slide", *(p.code for p in study.references), "Consensus", "Basis", "Model"]
    return summary.Table("Reference grades", "", header, rows)
