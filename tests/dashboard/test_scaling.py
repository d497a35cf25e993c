import re

from playwright.sync_api import expect


def shown(user):
    return user.page.locator(".series .name")


def test_it_opens_on_a_series(user):
    user.open("scaling")
    expect(user.panel("Bytes per rank").locator(".point")).to_have_count(2)
    expect(user.page).to_have_url(re.compile(r"code=\w+&input=\w+&id=\w+&id=\w+$"))


def test_the_gallery_leads_to_a_series_and_the_address_keeps_it(user):
    user.open("?group=code&code=comd")
    user.page.locator("h2.group a", has_text="Scaling").click()
    expect(user.page.locator("h1")).to_contain_text("Scaling of comd")
    user.pick("input", "lj")
    expect(shown(user)).to_have_text(["8 ranks", "16 ranks"])
    user.type("predict", "4,096")
    expect(user.panel("Bytes per rank")).to_contain_text("At 4,096 ranks")
    user.page.reload()
    expect(user.panel("Messages per rank")).to_contain_text("stay at 78. At 4,096 ranks: 78")
    expect(user.panel("Wall and MPI time")).to_contain_text("shared cores")
    assert user.download("Messages per rank", "csv").decode().splitlines()[1].startswith("comd-lj-np8,8,78")
    user.choose("id", "comd-lj-np8")
    expect(user.page.locator("#scaling")).to_contain_text("two rank counts or more")


def test_chosen_runs_and_addresses_that_name_none(user):
    user.open("scaling?id={terse}&id={lulesh-s10-np27}&id={comd-lj-np8}")
    expect(shown(user)).to_have_text(["4 ranks", "8 ranks", "27 ranks"])
    expect(user.page.locator("#scaling")).to_contain_text("different codes (comd and lulesh)")
    expect(user.page.locator("#scaling")).to_contain_text("Not known for terse")
    user.open("scaling?id={lulesh-s10-np27}")
    expect(shown(user)).to_have_text(["8 ranks", "27 ranks"])
    user.open("scaling?code=COMD&input=LJ")
    expect(shown(user)).to_have_text(["8 ranks", "16 ranks"])
    for query in ("code=nothing", "id={terse}", "id=0&id=../x"):
        user.open(f"scaling?{query}")
        expect(user.page.locator("#scaling .error")).to_be_visible()
