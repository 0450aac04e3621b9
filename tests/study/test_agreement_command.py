import csv
import json

import pytest
from typer.testing import CliRunner

from scanroom.cli.main import app
from scanroom.errors import ScanroomError
from scanroom.sheets import excel_bytes
from scanroom.study.grades import level


@pytest.fixture
def agreement(tmp_path):
    def run(table, *options):
        if isinstance(table, str | bytes):
            content, table = table, tmp_path / "grades.csv"
            table.write_bytes(content.encode() if isinstance(content, str) else content)
        result = CliRunner().invoke(
            app, ["agreement", str(table), "--resamples", "100", *options], catch_exceptions=False
        )
        return json.loads(result.stdout) if "--json" in options else result.stdout

    return run


@pytest.fixture
def zurich(shared):
    return shared / "readers" / "zurich-cores.csv"


def test_the_zurich_cores_give_the_published_kappas(agreement, zurich):
    summed = agreement(zurich, "--scale", "gleason-sum", "--json")
    assert round(summed["mean_pairwise_qwk"], 4) == 0.7108
    (pair,) = agreement(zurich, "--json")["pairs"]
    kappas = [round(pair[key], 4) for key in ("qwk", "linear_kappa", "unweighted_kappa")]
    assert (pair["n"], kappas) == (245, [0.6563, 0.4902, 0.2862])
    assert "0.6563" in agreement(zurich)


def test_the_zurich_cores_give_the_same_as_people_save_them(agreement, zurich):
    header, *rows = csv.reader(zurich.read_text().splitlines())
    typed = "Zurich TMA;;\r\n;;\r\nCore ID;Dr A;Dr B;Remarks\r\n" + "".join(
        f"{case};{a.replace('+', ' + ').title()};GG{level(b)};seen\r\n" for case, a, b in rows
    )
    long = "Reader\tGrade\tSlide\n" + "".join(
        f"{reader}\t{grade}\t{case}\n"
        for case, *both in rows
        for reader, grade in zip("ab", both, strict=True)
    )
    unnamed = "\n".join(",".join(row) for row in [["", "a", "b"], *rows])
    for table in typed, long, unnamed, excel_bytes({"Grades": (header, rows)}):
        assert round(agreement(table, "--json")["mean_pairwise_qwk"], 4) == 0.6563


def test_a_long_table_gives_phases_times_and_the_influence_of_ai(agreement):
    found = agreement(
        "case;reader;phase;grade;seconds;Truth;Model\n"
        "1;Ann;AI;4+4;10,5;3+3;4+4\n2;Ann;AI;benign;20;benign;benign\n3;Ann;AI;5+5;0;5+5;5+5\n"
        "1;ann;WSI;3+3;21;3+3;4+4\n2;Ann;wsi;benign;40;benign;benign\n3;Ann;WSI;5+5;9;5+5;5+5\n",
        *("--reference", "truth", "--model", "model", "--json"),
    )
    (contrast,) = found["contrasts"]
    assert (found["readers"], contrast["before"], contrast["after"]) == (["Ann"], "WSI", "AI")
    assert (contrast["time_ratio"]["value"], contrast["time_ratio"]["n"]) == (pytest.approx(0.5), 2)
    assert found["ai_influence"]["followed_wrong_ai"]["count"] == 1


def test_a_tie_among_references_has_no_consensus(agreement):
    found = agreement(
        "case,a,s1,s2\nx,1,1,1\ny,2,2,3\nz,4,5,5\n", "--reference=s1", "--reference=s2", "--json"
    )
    assert found["reference"]["cases_with_consensus"] == 2
    assert found["phases"][0]["accuracy"]["mean_reference_qwk"]["n"] == 3


def test_columns_that_are_not_readers_are_left_out_and_named(agreement):
    found = agreement("case,block,a,b,notes\nx,1,3+3,3+4,ok\ny,2,4+4,4+4,\n", "--json")
    assert (found["readers"], found["notes"]) == (["a", "b"], ["Columns left out: block, notes."])


def test_a_case_that_repeats_is_told_apart_by_its_slide(agreement):
    found = agreement("Patient,Slide,a,b\np,1,1,1\np,2,1,1\nq,1,4,5\n", "--json")
    assert (found["cases"], found["notes"]) == (3, ["Slides are told apart by Slide and Patient."])
    aliased = "case,image,reader,phase,grade\nx,k,a,WSI,1\nx,m,a,AI,2\n"
    assert agreement(aliased, "--json")["cases"] == 1


def test_what_only_looks_like_a_reader_is_left_out_or_pointed_at(agreement):
    rows = "".join(f"{n},3,4,3+4,GG2,{n % 6}\n" for n in range(20))
    found = agreement(f"case,Primary,Secondary,Ann,Ann GG,Consensus\n{rows}", "--json")
    left_out, named, copied = found["notes"]
    assert left_out == "Columns left out: Primary, Secondary."
    assert "--consensus" in named and "Ann and Ann GG never differ" in copied
    exported = "case,reader,phase,grade\nx,R1,WSI,1\nx,Ref1,Reference,2\n"
    assert "Name its readers with --reference" in agreement(exported)


def test_a_reader_can_be_ignored_but_not_under_a_misspelt_name(agreement):
    for table in "case,a,b,Cy\nx,1,2,3\n", "case,reader,grade\nx,a,1\nx,b,2\nx,Cy,3\n":
        assert agreement(table, "--ignore", "cy", "--json")["readers"] == ["a", "b"]
        with pytest.raises(ScanroomError, match='no column or reader is named "Sy"'):
            agreement(table, "--ignore", "Sy")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("case,a,b\nx,3+3,7\n", 'row 2, column "b": "7" is ambiguous'),
        ("case,a,b\nx,3+3,3+3\ny,3+4,34\nz,3+4,lost\n", 'row 3, column "b": "34" is not a grade'),
        ("case,a,b\nx,1,2\nx,1,3\n", 'row 3: b has another read of "x" in row 2'),
        ("case,a,b\nx,1,2\ny,1,6\n", "neither Grade Groups"),
        ("case,a,a\nx,1,2\n", "two columns"),
        ("case,a\nx,1\n", "nothing to compare"),
        ("case,a,b\nx,3+3,3+3\ny,3+3,3+3\nz,3+3,3+4,3+3\n", "column 4 has grades but no name"),
        ("case,reader,grade\nx,,1\n", 'column "reader": the cell is empty'),
        ("case,reader,grade,seconds\nx,a,1,-4\n", "cannot be a reading time"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_place_and_cause(agreement, table, message):
    with pytest.raises(ScanroomError, match=f"grades.csv.*{message}"):
        agreement(table)
