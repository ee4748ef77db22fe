"""Headless Chromium, for the tests of the HTML report."""

import contextlib
import shutil
from pathlib import Path

import pytest
from jobs import COMMAND, output_of

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys

HOSTILE = "<img src=x onerror=document.title=1><!--<script>\"'&amp;\\u003c PAGE_DATA é"
HOSTILE_WITH_END_TAG = "</script>" + HOSTILE

# Finds elements that stick out of the page or are clipped by their box, and numbers that wrap onto two lines.
CUT_OFF = """
const room = document.documentElement.clientWidth;
const faults = document.documentElement.scrollWidth > room ? ['the page'] : [];
for (const each of document.querySelectorAll('nav a, main :is(td, th, p, li, dd, figure, svg text, .branch > *)')) {
  const box = each.getBoundingClientRect();
  const holder = each.closest('.rows, figure, section, main, .sections').getBoundingClientRect();
  if (box.width > 0 && (box.right > Math.min(room, holder.right) + 1 || box.left < holder.left - 1))
    faults.push(each.textContent);
  if (each.matches('svg text') && box.width > 0 && Math.min(box.height, box.width * 3) < 10)
    faults.push(`tiny ${each.textContent}`);
  if (!each.matches('td.number')) continue;
  for (const node of each.childNodes) {
    const range = document.createRange();
    range.selectNodeContents(node);
    if (node.nodeType === Node.TEXT_NODE && range.getClientRects().length > 1) faults.push(`split ${each.textContent}`);
  }
}
return faults;
"""


@contextlib.contextmanager
def chromium():
    driver = shutil.which("chromedriver") or pytest.skip("chromedriver is not installed")
    options = webdriver.ChromeOptions()
    for option in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900",
                   "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options) as browser:
        browser.set_page_load_timeout(60)
        yield browser


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.emulate()

    def emulate(self, width=1280, media="screen", scheme="light"):
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                     {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False})
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia",
                                     {"media": media, "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.settle()

    def settle(self):
        """Charts are drawn in the frame after the one that gives them a size."""
        self.browser.execute_async_script(
            "const next = (n) => n ? requestAnimationFrame(() => next(n - 1)) : arguments[0](); next(3)")

    def open(self, run, *flags, command="report"):
        output_of(COMMAND, command, run, "-o", "page.html", *flags)
        self.load("page.html")

    def load(self, file):
        self.browser.get(Path(file).resolve().as_uri())
        self.settle()

    def texts(self, selector):
        return self.browser.execute_script(
            "return Array.from(document.querySelectorAll(arguments[0]), (each) => each.textContent)", selector)

    def element(self, selector, text=None):
        found = self.browser.find_elements("css selector", selector)[self.texts(selector).index(text) if text else 0]
        self.browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def column(self, section, title):
        return self.texts(f"#{section} td:nth-child({self.texts(f'#{section} th').index(title) + 1})")

    def cut_off(self):
        return self.browser.execute_script(CUT_OFF)

    @property
    def tip(self):
        return self.texts("#tip:not([hidden]) div")

    def actions(self):
        return webdriver.ActionChains(self.browser, duration=0)

    def tip_over(self, selector):
        self.actions().move_to_element(self.element(selector)).perform()
        return self.tip

    def place_in(self, selector, share):
        """The pixel at that share of an element's width, half way down."""
        box = self.browser.execute_script("return arguments[0].getBoundingClientRect().toJSON()", self.element(selector))
        return round(box["left"] + share * box["width"]), round(box["top"] + box["height"] / 2)

    def drag(self, selector, start, end):
        for kind, share in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            x, y = self.place_in(selector, share)
            self.browser.execute_cdp_cmd("Input.dispatchMouseEvent",
                                         {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1})
        self.settle()

    def touch(self, selector, *shares):
        """A tap, or with several shares a drag of the finger."""
        places = [dict(zip("xy", self.place_in(selector, share))) for share in shares]
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
        for kind, points in ("touchStart", places[:1]), *(("touchMove", [place]) for place in places[1:]), ("touchEnd", []):
            self.browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.settle()
        self.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})

    def filter(self, name, text):
        self.browser.execute_script("arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))",
                                    self.element(f"input[name={name}]"), text)

    def back(self):
        self.browser.back()
        self.settle()

    def press(self, selector, *keys):
        if selector:
            self.browser.execute_script("arguments[0].focus()", self.element(selector))
        self.actions().send_keys(*keys).perform()
        self.settle()
