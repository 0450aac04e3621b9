import pytest
from playwright.sync_api import expect

from scanroom.annotations import read_annotations, write_annotations
from tests.fixtures.annotations import ring_with_island, saved_regions, square
from tests.fixtures.drawing import corners

NO_NETWORK = "ERR_INTERNET_DISCONNECTED|ERR_FAILED"


def test_a_connection_lost_mid_stroke_and_a_reload_lose_nothing(open_board, annotatable, database):
    board = open_board(annotatable)
    page = board.page
    page.expected_errors.append(NO_NETWORK)
    board.press("d")
    board.drag(*corners(100, 100, 300), release=False)
    page.context.set_offline(True)
    page.mouse.up()
    board.press("4")
    board.draw_square(600, 100, 300)
    board.expect("#save-state", "Connection lost")
    board.expect("#save-trouble", "3 edits")

    # The page loads again, but saving still fails.
    layer = f"**/annotations/{board.user.id}?*"
    page.route(layer, lambda route: route.abort())
    page.context.set_offline(False)
    board.open()
    board.expect("#region-count", "2 regions")
    assert saved_regions(database, annotatable, board.user) == []

    # Now the edits arrive, and it is the answer that gets lost.
    page.unroute(layer)
    page.route(layer, lambda route: (route.fetch(), route.abort()), times=1)
    with page.expect_event("requestfailed"):
        board.press("Control+a", "3")
    board.open()
    assert board.labels() == ["Gleason 3", "Gleason 3"]
    page.get_by_role("tab", name="History").click()
    expect(page.locator("#history li")).to_have_count(5)
    expect(page.locator("#conflict")).to_be_hidden()


def test_two_browsers_edit_one_layer_and_a_conflict_keeps_both(open_board, annotatable):
    desk = open_board(annotatable)
    desk.draw_square(100, 100, 300)
    desk.saved()
    tablet = open_board(annotatable)
    tablet.page.expected_errors.append(NO_NETWORK)

    tablet.page.context.set_offline(True)
    tablet.click((250, 250))
    tablet.press("5")
    tablet.draw_square(600, 100, 200)
    desk.press("3")
    desk.draw_square(1000, 100, 200)
    desk.saved()
    tablet.page.context.set_offline(False)

    for board in (tablet, desk):
        board.expect("#region-count", "3 regions")
        board.expect("#conflict-later", "Gleason 5")
        board.expect("#conflict-earlier", "Gleason 3")
    desk.page.get_by_role("button", name="Keep both").click()
    assert desk.labels() == ["Gleason 5", "unknown", "unknown", "Gleason 3"]
    tablet.open()
    tablet.expect("#region-count", "4 regions")
    expect(tablet.page.locator("#conflict")).to_be_hidden()


def test_two_pathologists_overlay_compare_and_extract(open_board, annotatable, database, check_axe):
    ada, ben = open_board(annotatable), open_board(annotatable, "ben")
    for board, x in (ada, 100), (ben, 400):
        board.draw_square(x, 100, 600)
        board.press("4")
    assert (ada.labels(), ben.labels()) == (["Gleason 4"], ["Gleason 4"])

    page = ada.page
    page.get_by_role("tab", name="Layers").click()
    page.get_by_role("checkbox", name="ben").check()
    ada.wait_for_ink((1000, 400))
    dice = page.locator("#agreement tbody td").last
    assert float(dice.inner_text()) == pytest.approx(0.5, abs=0.02)
    page.get_by_role("button", name="Extract consensus").click()
    ada.expect("#layers", "All of ada, ben")
    (agreed,) = saved_regions(database, annotatable, None)
    assert agreed.geometry.area == pytest.approx(300 * 600, rel=0.05)
    check_axe(page)
    for path in ("/annotations", "/annotations/labels"):
        page.goto(path)
        check_axe(page)


def test_a_file_is_imported_exported_and_undone(open_board, annotatable, tmp_path):
    board, path = open_board(annotatable), tmp_path / "drawn.xml"
    write_annotations(path, [ring_with_island(), square(9000, 0, 9)])
    board.page.set_input_files("#import-file", path)
    board.expect("#note", "Added 2 regions. 1 of them lie off this slide")
    board.page.get_by_role("button", name="Export").click()
    with board.page.expect_download() as download:
        board.page.get_by_role("link", name="QuPath GeoJSON").click()
    download.value.save_as(tmp_path / "back.geojson")
    assert read_annotations(tmp_path / "back.geojson")[0].geometry.equals(
        ring_with_island().geometry
    )
    board.page.get_by_role("button", name="Undo").click()
    assert board.saved() == []
    expect(board.page.locator("#note")).to_be_hidden()
