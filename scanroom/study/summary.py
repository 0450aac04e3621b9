"""The analysis as tables of text, so that page, PDF, workbook and terminal say the same."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from scanroom.study.bootstrap import Estimate
from scanroom.study.results import Accuracy, Analysis, Contrast, Counts, PhaseResult, Times

NOTHING = "–"

Line = tuple[str, Sequence[str]]


@dataclass(frozen=True)
class Table:
    """A cell may have a second line, which holds its denominator."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def kappa_text(found: Estimate | None, digits: int = 2) -> str:
    return _text(found, lambda value: f"{value:z.{digits}f}")


def share_text(found: Estimate | None) -> str:
    return _text(found, lambda value: f"{value:.0%}")


def _text(found: Estimate | None, show: Callable[[float], str]) -> str:
    if found is None or not found.n:
        return NOTHING
    if found.value is None:
        return f"undefined\n{_denominator(found)}"
    interval = "no interval"
    if found.low is not None and found.high is not None:
        interval = f"{show(found.low)} to {show(found.high)}"
    return f"{show(found.value)} ({interval})\n{_denominator(found)}"


def _denominator(found: Estimate) -> str:
    if found.count is not None:
        return f"{found.count} of {found.n}"
    if found.readers == 1:
        return counted(found.cases, "slide")
    return f"{found.n:,} reads, {found.readers} readers"


def _counts_text(counts: Counts) -> str:
    others = {"deferred": counts.deferred, "ungradable": counts.ungradable, "unread": counts.unread}
    rest = ", ".join(f"{number} {word}" for word, number in others.items() if number)
    return f"{counts.graded} of {counts.assigned}\n{rest}".strip()


def _median_text(times: Times | None) -> str:
    if times is None:
        return NOTHING
    typed = f", {times.typed} typed in" if times.typed else ""
    return (
        f"{times.median_s:.0f} ({times.lower_quartile_s:.0f} to {times.upper_quartile_s:.0f})\n"
        f"{times.geometric_mean_s.n} timed{typed}"
    )


def _table(title: str, note: str, header: Sequence[str], lines: Iterable[Line]) -> Table:
    """Lines and columns in which there is nothing are left out."""
    rows = [[name, *cells] for name, cells in lines if set(cells) - {NOTHING}]
    kept = [at for at in range(len(header)) if any(row[at] != NOTHING for row in rows)]
    return Table(title, note, [header[at] for at in kept], [[r[at] for at in kept] for r in rows])


def main_table(analysis: Analysis, digits: int = 2) -> Table:
    """The table for a paper: each phase side by side, and the model alone."""
    phases = analysis.phases

    def against_reference(name: str, cell: Callable[[Accuracy], str]) -> Line:
        columns = [*(phase.accuracy for phase in phases), analysis.model]
        return name, [cell(accuracy) if accuracy else NOTHING for accuracy in columns]

    def of_readers(name: str, cell: Callable[[PhaseResult], str]) -> Line:
        return name, [*map(cell, phases), NOTHING]

    lines = [
        of_readers("Readers", lambda phase: str(len(phase.readers))),
        of_readers("Reads graded", lambda phase: _counts_text(phase.counts)),
        against_reference("QWK against the consensus", lambda a: kappa_text(a.qwk, digits)),
        against_reference(
            "Mean QWK against each reference reader",
            lambda a: kappa_text(a.mean_reference_qwk, digits),
        ),
        of_readers("Mean QWK between readers", lambda p: kappa_text(p.pairwise_qwk, digits)),
        against_reference("Same grade as the consensus", lambda a: share_text(a.exact)),
        against_reference("Overgraded", lambda a: share_text(a.overgraded)),
        against_reference("Undergraded", lambda a: share_text(a.undergraded)),
        against_reference("Sensitivity for cancer", lambda a: share_text(a.cancer_sensitivity)),
        against_reference("Specificity for cancer", lambda a: share_text(a.cancer_specificity)),
        against_reference("Sensitivity for GG2 or more", lambda a: share_text(a.gg2_sensitivity)),
        against_reference("Specificity for GG2 or more", lambda a: share_text(a.gg2_specificity)),
        of_readers("Seconds per slide, median (quartiles)", lambda p: _median_text(p.times)),
        of_readers(
            "Seconds per slide, geometric mean",
            lambda p: _text(p.times.geometric_mean_s if p.times else None, "{:.0f}".format),
        ),
    ]
    note = "Brackets hold 95% intervals. QWK is the mean over readers; shares pool their reads."
    if any(len(p.readers) == 2 and (p.times or p.accuracy) for p in phases):
        note += " With only two readers, intervals can be too narrow for readers in general."
    if reference := analysis.reference:
        note += f" {reference.cases_with_consensus} of {analysis.cases} slides have a consensus."
        if reference.pairwise_qwk.value is not None:
            among = kappa_text(reference.pairwise_qwk, digits).partition("\n")[0]
            note += f" Mean QWK among the {len(reference.readers)} reference readers: {among}."
    return _table("Results by phase", note, ["", *(p.phase for p in phases), "Model alone"], lines)


def contrast_table(analysis: Analysis, digits: int = 2) -> Table:
    def line(name: str, cell: Callable[[Contrast], Estimate | None], pattern: str) -> Line:
        return name, [_text(cell(each), pattern.format) for each in analysis.contrasts]

    signed = f"{{:+z.{digits}f}}"
    lines = [
        line("QWK against the consensus", lambda c: c.qwk, signed),
        line("Mean QWK against each reference reader", lambda c: c.mean_reference_qwk, signed),
        line("Same grade as the consensus", lambda c: c.exact, "{:+.0%}"),
        line("Sensitivity for cancer", lambda c: c.cancer_sensitivity, "{:+.0%}"),
        line("Sensitivity for GG2 or more", lambda c: c.gg2_sensitivity, "{:+.0%}"),
        line("Ratio of times", lambda c: c.time_ratio, "{:.2f}"),
    ]
    if any(each.clocked_time_ratio.n != each.time_ratio.n for each in analysis.contrasts):
        lines.append(line("Ratio without typed-in times", lambda c: c.clocked_time_ratio, "{:.2f}"))
    return _table(
        "Differences between phases",
        "Only slides that a reader graded in both phases count. Shares differ in percentage "
        "points. A ratio below 1 means faster. No interval is adjusted for multiple tests.",
        ["", *(f"{each.after} against {each.before}" for each in analysis.contrasts)],
        lines,
    )


def influence_table(analysis: Analysis) -> Table:
    lines: list[Line] = []
    if found := analysis.ai_influence:
        lines = [
            ("Right alone, AI wrong: took the AI's grade", [share_text(found.followed_wrong_ai)]),
            ("Wrong alone, AI right: took the AI's grade", [share_text(found.followed_right_ai)]),
            ("Right alone, wrong with AI", [share_text(found.right_to_wrong)]),
            ("Wrong alone, right with AI", [share_text(found.wrong_to_right)]),
        ]
    return _table(
        "Following the AI",
        f'"Alone" is the same reader and slide in the phase {found and found.unassisted}, and '
        '"right" is the grade of the consensus. Some answers would change on any second reading.',
        ["", "Share of matched reads"],
        lines,
    )


def reader_table(phase: PhaseResult, digits: int = 2) -> Table:
    lines = [
        (
            reader.reader,
            [
                _counts_text(reader.counts),
                kappa_text(reader.accuracy.qwk if reader.accuracy else None, digits),
                kappa_text(reader.accuracy.mean_reference_qwk if reader.accuracy else None, digits),
                _median_text(reader.times),
            ],
        )
        for reader in phase.readers
    ]
    header = ["Reader", "Graded", "QWK, consensus", "Mean QWK, each reference", "Median seconds"]
    return _table(f"Each reader: {phase.phase}", "", header, lines)


def error_table(phase: PhaseResult) -> Table:
    def cells(a: Accuracy) -> list[str]:
        shares = a.exact, a.overgraded, a.undergraded, a.cancer_sensitivity, a.gg2_sensitivity
        return [f"{each.count} of {each.n}" if each.n else NOTHING for each in shares]

    return _table(
        f"Each reader against the consensus: {phase.phase}",
        "",
        ["Reader", "Same grade", "Overgraded", "Undergraded", "Cancer found", "GG2+ found"],
        [(reader.reader, cells(reader.accuracy)) for reader in phase.readers if reader.accuracy],
    )


def pair_table(analysis: Analysis, digits: int = 2) -> Table:
    def figure(value: float | None) -> str:
        return "undefined" if value is None else f"{value:.{digits}f}"

    lines = [
        (
            pair.first,
            [
                pair.second,
                pair.phase if len(analysis.phases) > 1 else NOTHING,
                str(pair.n),
                *map(figure, (pair.qwk, pair.linear_kappa, pair.unweighted_kappa)),
                f"{pair.agreement:.0%}",
            ],
        )
        for pair in analysis.pairs
        if pair.n
    ]
    return _table(
        "Reader against reader",
        "Kappa is undefined where two readers gave one and the same grade throughout.",
        ["Reader", "Against", "Phase", "Slides", "QWK", "Linear", "Unweighted", "Same grade"],
        lines,
    )


def headline_tables(analysis: Analysis, digits: int = 2) -> list[Table]:
    tables = main_table(analysis, digits), contrast_table(analysis, digits)
    return [table for table in (*tables, influence_table(analysis)) if table.rows]


def reader_tables(analysis: Analysis, digits: int = 2) -> list[Table]:
    tables = (t for p in analysis.phases for t in (reader_table(p, digits), error_table(p)))
    return [table for table in tables if table.rows]


def all_tables(analysis: Analysis, digits: int = 2) -> list[Table]:
    pairs = [pair_table(analysis, digits)] if any(pair.n for pair in analysis.pairs) else []
    return headline_tables(analysis, digits) + reader_tables(analysis, digits) + pairs


def methods(analysis: Analysis) -> str:
    return (
        f"Agreement is Cohen's kappa with quadratic weights (QWK) on the fixed scale "
        f"{', '.join(analysis.levels)}. Unread, deferred and ungradable slides are counted, and "
        "left out of every figure and time. Times are compared by the geometric mean of the ratios "
        f"of matched reads. Intervals come from {analysis.resamples:,} bootstrap resamples "
        f"(seed {analysis.seed}) of readers and of slides, which keep a reader's reads of a slide "
        "together; the reference readers and the model are fixed. The variance is corrected for "
        "counting the reader-by-slide term repeatedly, and is used with Student's t at "
        "Satterthwaite's degrees of freedom: on Fisher's z scale for kappa, on the log scale for "
        "times, and in Wilson's interval for shares. For one reader, or for a single pair, only "
        "slides are resampled; for two readers, an interval is never narrower than that. Slides "
        "are treated as independent."
    )
