import shutil

import pytest

from filmed_results import chromium


@pytest.fixture(scope="session")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("no chromium on PATH; install it to test the review page")
    with chromium() as launched:
        yield launched


class Person:
    """At a page, and never ahead of it."""

    def __init__(self, page):
        self.page = page

    def opens(self, url):
        self.page.goto(url)
        self.page.wait_for_selector("#keys button")

    def presses(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.page.wait_for_selector("body[aria-busy=false], dialog[open]")

    def types(self, key, *texts):
        self.presses(key)
        for place, text in enumerate(texts):
            self.page.locator("dialog input").nth(place).fill(text)
        self.presses("Enter")

    def sees(self, where, text):
        self.page.locator(where).filter(has_text=text).first.wait_for()

    def watches(self, text):
        self.sees("#side", text)
        self.page.wait_for_selector("#stage[data-playing]")


@pytest.fixture
def person(browser):
    page, faults = browser.new_page(viewport={"width": 1000, "height": 600}), []
    page.context.set_default_timeout(15_000)
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security Policy" in message.text and faults.append(message.text)
    )
    yield Person(page)
    page.close()
    assert faults == []
