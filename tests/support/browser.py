"""A report in headless Chromium."""

import json
import os
import shutil
from contextlib import contextmanager

from selenium.webdriver import ActionChains, Chrome, ChromeOptions, ChromeService
from selenium.webdriver.support.ui import Select, WebDriverWait

PROGRAMS = "chromium", "chromedriver"
FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync disable-dev-shm-usage hide-scrollbars "
    "window-size=1280,1000"
)


class Page:
    def __init__(self, driver):
        self.driver = driver
        self.script = driver.execute_script

    def open(self, path):
        self.faults(), self.requests()  # reading the logs empties them
        self.driver.get(path.resolve().as_uri())
        self.wait("!document.querySelector('body[aria-busy=true]')")
        return self

    def wait(self, condition, *arguments):
        failure = "document.querySelector('#failure:not([hidden])')"
        waiting = WebDriverWait(self.driver, 40, poll_frequency=0.02)
        waiting.until(lambda _: self.script(f"return {failure} || ({condition})", *arguments))
        assert not self.script(f"return {failure}"), self.faults()

    def find(self, selector):
        """Scrolls to it, too."""
        found = self.driver.find_element("css selector", selector)
        self.script("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        every = "[...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return [" ".join(text.split()) for text in self.script(f"return {every}", selector)]

    def figure(self, selector):
        target = self.find(f"{selector} .plot")
        self.wait("arguments[0].ariaBusy === 'false'", target)
        return target

    def draw_all(self):
        shown = "[...document.querySelectorAll('.plot')].filter((one) => one.offsetParent)"
        for name in self.script(f"return {shown}.map((one) => one.closest('[id]').id)"):
            self.figure(f"#{name}")

    def choose_subset(self, name):
        Select(self.find("#subset-choice")).select_by_value(name)
        self.wait("find('.subset-name').textContent.startsWith(arguments[0] + ',')", name)

    def pointer_at(self, selector, x, y):
        """Moves to a point of a figure, given in the units of its axes."""
        target = self.figure(selector)
        place = """const [target, x, y] = arguments, {xaxis, yaxis} = target._fullLayout;
            return [xaxis._offset + xaxis.d2p(x) - target.offsetWidth / 2,
                    yaxis._offset + yaxis.d2p(y) - target.offsetHeight / 2]"""
        offsets = map(round, self.script(place, target, float(x), float(y)))
        return ActionChains(self.driver, duration=0).move_to_element_with_offset(target, *offsets)

    def tooltip_at(self, selector, x, y):
        self.script("hideTooltip()")
        self.pointer_at(selector, x, y).perform()
        self.wait("!find('#tooltip').hidden")
        return self.texts("#tooltip div")

    def faults(self):
        """Errors of scripts, and whatever the page's policy has refused."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["level"] == "SEVERE"]

    def requests(self):
        events = (json.loads(e["message"])["message"] for e in self.driver.get_log("performance"))
        sent = (event for event in events if event["method"] == "Network.requestWillBeSent")
        addresses = {event["params"]["request"]["url"] for event in sent}
        return {address for address in addresses if not address.startswith(("data:", "blob:"))}


@contextmanager
def browser():
    options = ChromeOptions()
    options.binary_location, driver = map(shutil.which, PROGRAMS)
    for flag in [*FLAGS.split(), *(["no-sandbox"] if os.geteuid() == 0 else [])]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    # Given a driver, Selenium downloads none.
    with Chrome(options, ChromeService(driver)) as chrome:
        yield Page(chrome)
