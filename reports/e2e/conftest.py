"""Renders results with `sandproof report` and opens the page in headless Chromium."""

import json
import os
import subprocess

import pytest

from testing.programs import BUILD, SOURCE, need

BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def sample():
    return json.loads((SOURCE / "reports/sample_results.json").read_text())


@pytest.fixture
def render(tmp_path):
    """render(results) gives the directory of the reports."""

    def run(results, *options):
        source, out = tmp_path / "given results.json", tmp_path / "répörts"
        source.write_text(json.dumps(results))
        command = [BUILD / "bin/sandproof", "report", source, "--out", out, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert done.returncode in (0, 1, 3), done.stderr
        return out

    return run


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for flag in [*BROWSER_FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    service = webdriver.chrome.service.Service(need("chromedriver", "chromium-driver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_page_load_timeout(30)
        yield driver


class Page:
    """An open report."""

    def __init__(self, driver):
        self.driver = driver

    def js(self, body, *arguments):
        return self.driver.execute_script(body, *arguments)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def each(self, selector, expression):
        """The value of a JavaScript expression in `e` for each element."""
        found = "[...document.querySelectorAll(arguments[0])]"
        return self.js(f"return {found}.map(e => {expression})", selector)

    def shown_checks(self):
        names = self.each(".check", "e.checkVisibility() && e.querySelector('.id').textContent")
        return [name for name in names if name]

    def press(self, *keys):
        from selenium.webdriver import ActionChains

        ActionChains(self.driver, duration=0).send_keys(*keys).perform()

    def wait_for(self, expression):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.driver, 20, 0.02).until(lambda _: self.js(f"return {expression}"))

    def requests(self):
        events = [json.loads(line["message"])["message"] for line in self.log("performance")]
        sent = [event for event in events if event["method"] == "Network.requestWillBeSent"]
        return [event["params"]["request"]["url"] for event in sent]

    def log(self, kind="browser"):
        return self.driver.get_log(kind)


@pytest.fixture
def show(chromium, render):
    """show(results or a file) gives a Page. Afterwards the console must have nothing unread."""
    page = Page(chromium)

    def load(results, *, width=1280, scheme="light", media="screen", scripts=True, fragment=""):
        url = (render(results) / "report.html" if isinstance(results, dict) else results).as_uri()
        chromium.get("about:blank")
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        chromium.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"media": media, "features": features}
        )
        chromium.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        chromium.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not scripts})
        page.requests()
        page.log()
        chromium.get(url + fragment)
        return page

    yield load
    assert page.log() == []
