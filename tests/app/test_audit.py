import re

from scanroom.store import audit


def test_the_log_is_filtered_paged_and_exported_as_text(client_as, database):
    with database.write() as session:
        for number in range(150):
            audit.record(session, "slide.view", number + 1, username="ewa")
        audit.record(session, "user.edit", detail="=1+1 <b>Łukasz</b>")
    admin = client_as("admin")

    first = admin.get("/audit?action=slide.view").text
    older = re.search(r'href="([^"]+)">Older', first)[1].replace("&amp;", "&")
    slides = re.findall(r'/slides/(\d+)"', first + admin.get(f"/audit{older}").text)
    assert slides == [str(number) for number in range(150, 0, -1)]
    assert "=1+1 &lt;b&gt;Łukasz" in admin.get("/audit").text

    exported = admin.get("/audit/log.csv").text
    assert len(exported.splitlines()) == 153 and "Łukasz" in exported and ",=1+1" not in exported
    assert "<td>audit.export</td>" in admin.get(f"/audit?user={admin.user.username}").text
