import os
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from browser import FLAGS, MISSING, find_chromium
from ludi_envs import records

PATIENCE = 180_000  # milliseconds: a first move may have to be compiled
PHONE = {"width": 340, "height": 700}


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        path = find_chromium(playwright)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
        expect.set_options(timeout=PATIENCE)
        with playwright.chromium.launch(executable_path=path, args=FLAGS) as browser:
            yield browser


@pytest.fixture
def page(chromium):
    """A page that must log nothing, but for what a test takes from `page.complaints`."""
    with chromium.new_context() as context:
        context.set_default_timeout(PATIENCE)
        page, asked = context.new_page(), []
        page.complaints = []
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("request", lambda request: asked.append(request.url))
        yield page
        assert page.complaints == []
        assert all(url.startswith("http://127.0.0.1:") for url in asked)


def is_my_turn(page):
    """Wait until a person is to move, or the game is over."""
    page.wait_for_selector("#hint:enabled:visible, #stepper:visible")
    return page.is_hidden("#stepper")


def has_no_sideways_scroll(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_game_of_bistrio_by_clicking_and_its_replay(page, serve):
    served = serve("play", "bistrio", "--against", "heuristic", "--set", "rounds=2", "--seed", 1)
    page.goto(served.url)
    expect(page.locator("#reroll")).to_be_disabled()
    for die in (2, 4, 8, 64, 256, 256):
        page.click(f'.die[data-action="{die}"]')
    expect(page.locator("#note")).to_contain_text("chance of more than 7 points")
    page.get_by_role("button", name="Reroll 4 dice").click()
    while is_my_turn(page):
        page.get_by_role("button", name="Bank").click()
    result = page.inner_text("#headline")
    page.click("#save")
    expect(page.locator("#saved")).to_contain_text("ludi replay ludi-games.jsonl --game 0")
    record = records.read_record("ludi-games.jsonl", 0)
    assert record["actions"][0] == 2 + 4 + 8 + 64
    assert result == f"{record['seats'][record['result']['shares'].index(1)]} wins."
    page.reload()
    expect(page.locator("#headline")).to_have_text(result)

    page.goto(serve("replay", "ludi-games.jsonl").url)
    page.click("#forward")
    expect(page.locator("#headline")).to_contain_text("human: reroll")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#headline")).to_have_text("The game begins.")
    page.locator("#step").fill(str(int(page.get_attribute("#step", "max")) - 2))
    expect(page.locator("#back")).to_be_enabled()
    page.click("#run")
    expect(page.locator("#headline")).to_have_text(result)


def test_a_whole_race_by_clicking_on_a_phone(page, serve):
    page.set_viewport_size(PHONE)
    arguments = ("--against", "random", "--hint", "heuristic", "--seed", 1, "--save", "race.jsonl")
    page.goto(serve("play", "pictorace", *arguments).url)
    page.locator(".landing").first.click()
    page.locator(".slide").first.click()
    page.wait_for_selector("#picture [data-from]", state="attached")
    while is_my_turn(page):
        assert has_no_sideways_scroll(page)
        page.click("#hint")
        page.click(".hinted")
        page.wait_for_selector(".hinted", state="detached")
    expect(page.locator("#headline")).to_have_text("human wins.")
    assert records.read_record("race.jsonl", 0)["result"]["shares"] == [1, 0]
    page.click("#show-rules")
    expect(page.locator("#rules")).to_contain_text("Ludicitude")


def test_two_people_play_another_variant_by_keyboard(page, serve):
    page.goto(serve("play", "bistrio", "--against", "random", "--set", "rounds=1", "--seed", 2).url)
    page.press("#show-setup:visible", "Enter")
    assert page.get_by_label("Seat 1").locator("option").all_inner_texts() == ["human", "random"]
    page.get_by_label("Seat 1").select_option("human")
    page.get_by_label("Variant").select_option("set_aside")
    page.press("#start", "Enter")
    expect(page.locator("#prompt")).to_contain_text("set aside")
    for key in ("ArrowDown", "Space", "ArrowDown", "Space"):
        page.keyboard.press(key)
    expect(page.locator('[aria-pressed="true"]')).to_have_count(2)
    page.keyboard.press("r")
    expect(page.locator(".die")).to_have_count(2)
    expect(page.locator(".die").first).to_be_focused()
    page.keyboard.press("b")
    expect(page.locator(".die")).to_have_count(9)
    expect(page.locator("#headline")).to_have_text("Your turn, human 1")
    page.keyboard.press("b")
    expect(page.locator("#headline")).to_have_text(re.compile(r"human \d wins|drawn"))


def test_the_page_outlives_a_failing_agent_and_a_stale_move(page, serve, unruly):
    page.goto(serve("play", "bistrio", "--against", unruly("FailsOnce")).url)
    page.click("#idle")
    expect(page.get_by_role("alert")).to_contain_text("<b>not yet</b>")
    page.click("#retry")
    expect(page.locator("#idle")).to_be_visible()
    other_window = page.context.new_page()
    other_window.goto(page.url)
    other_window.click("#idle")
    expect(other_window.locator("#status")).to_contain_text("Round 3")
    page.click("#idle")
    expect(page.locator("#saved")).to_contain_text("another window")
    expect(page.locator("#status")).to_contain_text("Round 3")
    assert [re.search(r"\d{3}", line)[0] for line in page.complaints] == ["400", "409"]
    page.complaints.clear()
