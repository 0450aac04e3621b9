from playwright.sync_api import expect

from tests.fixtures.browser import TABLET


def test_an_invited_colleague_sets_a_password_and_signs_in(page, new_page, sign_in, check_axe):
    sign_in(page, "admin")
    page.goto("/users")
    page.get_by_label("Full name").fill("Łukasz <b>Жук</b>")
    page.get_by_label("User name").fill("lukasz")
    page.get_by_label("technician").check()
    page.get_by_role("button", name="Make the link").click()
    link = page.get_by_label("Send this link to Łukasz <b>Жук</b>").input_value()
    check_axe(page)

    his = new_page(TABLET)
    his.goto(link)
    for label in ("New password", "New password again"):
        his.get_by_label(label, exact=True).fill("violet core needle")
    his.keyboard.press("Enter")
    his.get_by_role("button", name="Łukasz <b>Жук</b>").click()
    his.get_by_role("button", name="Sign out").click()
    expect(his.get_by_role("heading", name="Sign in")).to_be_visible()
    check_axe(his)
    his.goto(page.url.replace("/users", "/account"))
    his.get_by_label("User name").fill("Lukasz")
    his.get_by_label("Password").fill("violet core needle")
    his.keyboard.press("Enter")
    expect(his.get_by_role("heading", name="Your account")).to_be_visible()
    check_axe(his)

    page.goto("/audit?user=lukasz")
    expect(page.locator("tbody td:nth-child(4)")).to_contain_text(
        ["account.sign_in", "account.sign_out", "account.accept_link"]
    )
    check_axe(page)
