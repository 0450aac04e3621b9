"""From a table of grades to a study: who is a reader, a reference or the model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from scanroom.errors import ScanroomError
from scanroom.sheets import fold
from scanroom.study.consensus import Rule, consensus
from scanroom.study.design import Phase
from scanroom.study.grades import NoGrade, Scale
from scanroom.study.readings import Levels, Readings, per_case
from scanroom.study.results import Analysis
from scanroom.study.tables import GradeTable, Roles, single_grades

_AI_PHASES = {"ai", "withai", "wsiai", "wsiwithai", "aiassisted", "assisted"}
_NOT_A_READER = {
    **dict.fromkeys(("reference", "truth", "groundtruth", "goldstandard"), "--reference"),
    **dict.fromkeys(("consensus", "adjudicated"), "--consensus"),
    **dict.fromkeys(("ai", "model", "algorithm"), "--model"),
}
_TOO_MANY_FOR_CHANCE = 20


def to_readings(table: GradeTable, scale: Scale, roles: Roles, rule: Rule) -> Readings:
    """Set the references and the model apart from the readers, and work out the consensus."""
    cases = _distinct(read.case for read in table.reads)
    everyone = _distinct(read.reader for read in table.reads)
    apart = {name: _match(table, name, everyone, "column or reader") for name in roles.graders}
    reads = [read for read in table.reads if read.reader not in apart.values()]
    if not reads or len({(read.reader, read.phase) for read in table.reads}) < 2:
        raise ScanroomError(
            f"{table.name}: found grades by {', '.join(everyone) or 'nobody'}, which leaves "
            "nothing to compare. Give a column per reader, or the columns case, reader and grade."
        )
    phases = _distinct(read.phase for read in reads)

    def grades_of(name: str) -> Levels:
        return per_case(single_grades(table, apart[name]), cases)

    references = {apart[name]: grades_of(name) for name in roles.references}
    agreed = grades_of(roles.consensus) if roles.consensus else None
    if agreed is None and references:
        agreed = per_case(_by_rule(cases, references.values(), rule), cases)
    if roles.ai_phase:
        assisted: str | None = _match(table, roles.ai_phase, phases, "phase")
    else:
        assisted = next((phase for phase in phases if fold(phase) in _AI_PHASES), None)
    try:
        readings = Readings.gather(
            reads, cases, _distinct(read.reader for read in reads), _in_order(phases, assisted)
        )
    except ScanroomError as error:
        raise ScanroomError(f"{table.name}: {error}") from None
    model = grades_of(roles.model) if roles.model else None
    return replace(
        readings,
        scale=scale,
        references=references,
        consensus=agreed,
        model=model,
        assisted_phase=assisted,
    )


def doubts(analysis: Analysis) -> list[str]:
    """Readers who may be something else, and would then distort the mean kappa."""
    found = [
        f"{name} counts as a reader. If it is none, name it with {_NOT_A_READER[fold(name)]}."
        for name in analysis.readers
        if fold(name) in _NOT_A_READER
    ]
    found += [
        f"The phase {phase.phase} counts as any other. Name its readers with --reference."
        for phase in analysis.phases
        if fold(phase.phase) == Phase.REFERENCE
    ]
    copies = (p for p in analysis.pairs if p.agreement == 1 and p.n >= _TOO_MANY_FOR_CHANCE)
    return found + [
        f"{pair.first} and {pair.second} never differ. If one is a copy, --ignore it."
        for pair in islice(copies, 3)
    ]


def _by_rule(cases: Sequence[str], references: Iterable[Levels], rule: Rule) -> dict[str, int]:
    agreed = {}
    for case, *answers in zip(cases, *(each.tolist() for each in references), strict=True):
        found = consensus([answer for answer in answers if answer != NoGrade.UNREAD], rule)
        if found is not None:
            agreed[case] = found
    return agreed


def _in_order(phases: Sequence[str], assisted: str | None) -> list[str]:
    """As they first appear, but the microscope first and AI last, whatever the order of rows."""
    return sorted(phases, key=lambda phase: (phase == assisted, fold(phase) != Phase.MICROSCOPE))


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _match(table: GradeTable, wanted: str, names: Sequence[str], kind: str) -> str:
    for name in names:
        if fold(name) == fold(wanted):
            return name
    raise ScanroomError(
        f'{table.name}: no {kind} is named "{wanted}". Choose from {", ".join(names[:20])}.'
    )
