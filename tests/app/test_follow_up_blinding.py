import io

from sqlalchemy import select

from scanroom.store.tables.learning import FollowUpRow


def test_someone_from_whom_a_slide_of_the_cohort_is_hidden_cannot_change_its_follow_up(
    course, database, monkeypatch
):
    def send(rows=None):
        table = io.BytesIO(f"slide,months,event\n{rows}".encode())
        form = {"table": (table, "f.csv")} if rows else {"remove": ""}
        answer = course.teacher.post(f"{course.url}/outcomes", data=form)
        with database.read() as session:
            return answer.text, sorted(session.scalars(select(FollowUpRow.time)))

    course.teach()
    course.teacher.post(f"{course.url}/rounds/1/apply", data={"all": ""})
    assert send("s1,30,0\ns2,24,1")[1] == [24, 30]
    monkeypatch.setattr("scanroom.app.scans.hidden_scans", lambda *_: {course.training})
    for rows in "s1,5,0\ns2,6,1", "s2,6,1", "s1,5,0\ns1,6,1", None:
        page, times = send(rows)
        assert ("was not changed" in page, "s1" in page, times) == (True, False, [24, 30])
