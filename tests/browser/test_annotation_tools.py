import math
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.fixtures.annotations import fill_layer, ring_with_island, square
from tests.fixtures.browser import TABLET
from tests.fixtures.drawing import corners


def about(*values):
    """A pointer lands on whole screen pixels, each a few of the slide's."""
    return pytest.approx(list(values), rel=0.05)


def test_every_tool_draws_what_the_hand_did(open_board, annotatable):
    board = open_board(annotatable)
    board.draw_square(100, 100, 400)
    assert board.labels() == ["unknown"]
    assert board.areas() == about(400**2)

    board.press("h")
    board.drag(*corners(200, 200, 200))
    (ring,) = board.saved()
    assert len(ring.geometry.interiors) == 1
    board.wait_for_ink((150, 300))
    board.wait_for_ink((300, 300), present=False)
    assert [ring.geometry.area] == about(400**2 - 200**2)

    board.press("p")
    board.click((700, 100), (1100, 100), (1300, 300))
    board.press("Backspace")
    board.click((1100, 500), (700, 100))
    assert board.areas()[1:] == about(400**2 / 2)

    (left, _), (right, _) = board.on_screen((0, 0), (1000, 0))
    width = 36 * 1000 / (right - left)
    stroke = 600 * width + math.pi * width**2 / 4
    board.press("b")
    board.drag((200, 800), (500, 800), (800, 800), (600, 800), (400, 800))
    assert board.areas()[2:] == about(stroke)
    board.drag((800, 800), (1400, 800))
    assert board.areas()[2:] == about(stroke + 600 * width)

    board.press("e")
    board.drag((800, 650), (800, 950))
    cut = board.saved()[2].geometry
    assert len(cut.geoms) == 2
    assert [cut.area] == about(stroke + (600 - width) * width)

    board.press("r")
    board.drag((1400, 100), (1700, 500))
    assert [board.saved()[3].geometry.length] == about(500)
    board.expect("#regions li:first-child", "µm")

    before = board.saved()
    board.open()
    board.expect("#region-count", "4 regions")
    expect(board.page.locator("#regions li").last).to_contain_text(" s")
    assert board.saved() == before


def test_regions_are_moved_and_reshaped_and_each_step_is_undone(open_board, annotatable):
    board = open_board(annotatable)
    board.press("p")
    board.click(*corners(100, 100, 400))
    board.press("Enter", "v")
    steps = [board.saved()]

    board.drag((300, 300), (800, 400))
    steps.append(board.saved())
    assert list(steps[-1][0].geometry.bounds) == about(600, 200, 1000, 600)
    board.drag((1000, 600), (1400, 600))
    steps.append(board.saved())
    assert board.areas() == about(400 * 600)
    board.drag((600, 400), (400, 400))
    steps.append(board.saved())
    assert board.areas() == about(400 * 700)
    board.page.keyboard.down("Alt")
    board.click((1400, 600))
    board.page.keyboard.up("Alt")
    steps.append(board.saved())
    assert board.areas() == about(400 * 300)

    for expected in [*steps[-2::-1], []]:
        board.press("Control+z")
        assert board.saved() == expected
    board.press(*["Control+y"] * len(steps))
    assert board.saved() == steps[-1]


def test_many_regions_are_labelled_at_once_and_the_score_follows(
    open_board, annotatable, check_axe
):
    board = open_board(annotatable)
    page = board.page
    for x, side in (100, 200), (400, 200), (700, 400):
        board.draw_square(x, 100, side)
    board.expect("#score", "No score")
    board.press("Control+a", "4")
    board.expect("#score", "4+4")
    board.press("s")
    board.drag((50, 50), (650, 400))
    board.click((200, 200), button="right")
    check_axe(page)
    page.get_by_role("menuitem", name="Gleason 3").click()
    assert board.labels() == ["Gleason 3", "Gleason 3", "Gleason 4"]
    board.expect("#score", "4+3")

    board.click((900, 300), button="right")
    page.get_by_role("menuitem", name="Edit label and attributes").click()
    page.get_by_role("textbox", name="Name").fill("<b>apex")
    page.get_by_role("textbox", name="Attribute").fill("cribriform")
    page.get_by_role("textbox", name="Value").first.fill("yes")
    page.get_by_role("button", name="Save").click()
    board.expect("#regions li:first-child", "<b>apex")
    assert board.saved()[2].attributes == {"cribriform": "yes"}

    for spot, item in ((900, 300), "Copy"), ((1500, 600), "Paste"), ((200, 200), "Delete"):
        board.click(spot, button="right")
        page.get_by_role("menuitem", name=item).click()
    assert board.labels() == ["Gleason 3", "Gleason 4", "Gleason 4"]

    row = page.locator("#regions li").first
    page.mouse.move(*board.on_screen((1500, 600))[0])
    expect(row).to_have_class("hovered")
    row.get_by_role("button", name="Hide").click()
    board.click((1500, 600))
    board.wait_for_ink((1500, 600), present=False)
    expect(page.locator("#region-count")).to_have_text("3 regions")

    page.get_by_role("tab", name="History").click()
    page.locator("#history li", has_text="deleted").get_by_role("button", name="Restore").click()
    assert len(board.saved()) == 4


def test_regions_are_merged_filled_split_and_reviewed_by_key(
    open_board, annotatable, database, session_cookie
):
    user, *_ = session_cookie("pathologist", username="ada")
    suggested = [replace(ring_with_island(), suggested=True), square(500, 0, 50, suggested=True)]
    fill_layer(database, annotatable, user, suggested, "model")
    board = open_board(annotatable)
    board.page.select_option("#region-filter", "unchecked")
    board.press("n", "a")
    assert [region.suggested for region in board.saved()] == [True, False]
    board.press("n", "Shift+H")
    assert board.areas() == [10_000, 2500]
    board.page.select_option("#region-filter", "")
    board.press("Control+a", "m")
    assert board.areas() == [12_500]
    board.press("Shift+M")
    assert sorted(board.areas()) == [2500, 10_000]
    assert board.labels() == ["Gleason 4"] * 2


def test_fingers_draw_and_pinch_and_give_way_to_a_pen(open_board, annotatable):
    board = open_board(annotatable, viewport=TABLET, has_touch=True)
    device = board.page.context.new_cdp_session(board.page)

    def touch(*frames):
        for index, spots in enumerate([*frames, []]):
            kind = "touchStart" if index == 0 else "touchMove" if spots else "touchEnd"
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(spots)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    def pen(*points):
        spots = board.on_screen(*points)
        kinds = ["mousePressed", *["mouseMoved"] * (len(spots) - 1), "mouseReleased"]
        for kind, (x, y) in zip(kinds, [*spots, spots[-1]], strict=True):
            event = {"type": kind, "x": x, "y": y, "button": "left", "pointerType": "pen"}
            device.send("Input.dispatchMouseEvent", event | {"clickCount": 1})

    def span():
        (left, _), (right, _) = board.on_screen((0, 0), (1000, 0))
        return right - left

    board.page.get_by_role("button", name="Freehand").tap()
    touch(*[[spot] for spot in board.on_screen(*corners(600, 300, 400))])
    assert board.areas() == about(400**2)

    before = span()
    ((x, y),) = board.on_screen((1024, 512))
    touch(*[[(x - gap, y), (x + gap, y)] for gap in (50, 75, 100)])
    assert [span()] == about(2 * before)

    pen(*corners(1100, 300, 300))
    origin = board.on_screen((0, 0))
    touch([(x, y)], [(x + 60, y)], [(x + 60, y + 60)])
    assert board.on_screen((0, 0)) != origin
    assert board.areas() == about(400**2, 300**2)

    # Chromium swallows a tap that comes during the fling at the end of a drag.
    board.page.get_by_role("button", name="Select", exact=True).click()
    ((x, y),) = board.on_screen((800, 500))
    device.send(
        "Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [{"x": x, "y": y}]}
    )
    board.expect("#region-menu", "Label 1 region")
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    board.page.get_by_role("menuitem", name="Gleason 5").tap()
    assert board.labels() == ["Gleason 5", "unknown"]
