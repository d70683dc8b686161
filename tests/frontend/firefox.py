"""Stock Firefox, driven by Marionette, behind the few calls of a Playwright page that the main viewer tests make.

Playwright's own Firefox is a patched build, and its WebDriver BiDi client needs commands that Firefox ESR lacks.
"""

import io
import os
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from PIL import Image

from benchmarks.harness.installation import free_port
from tests.at_viewer import PATIENCE_MS

# Firefox may reach only the test's own server. No name but localhost resolves, and its background services are off.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.topsites.contile.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.blocklist.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.server": "",
    # The pages' uncaught errors go to the log.
    "devtools.console.stdout.content": True,
}
KEYS = {
    **{"ArrowUp": Keys.UP, "ArrowDown": Keys.DOWN, "ArrowLeft": Keys.LEFT, "ArrowRight": Keys.RIGHT},
    **{name: getattr(Keys, name.upper()) for name in ("Shift", "Control", "Escape", "Space", "Home", "End", "Delete")},
    **{f"Digit{digit}": str(digit) for digit in range(10)},
    "Enter": Keys.RETURN,
}
BUTTONS = {"left": 0, "middle": 1, "right": 2}


@contextmanager
def running_firefox(path, folder):
    # With the first variable, Firefox stops rather than connect to another machine.
    with mock.patch.dict(os.environ, MOZ_DISABLE_NONLOCAL_CONNECTIONS="1", HOME=str(folder)):
        driver = Marionette(
            bin=path,
            app="fxdesktop",
            port=free_port(),
            headless=True,
            prefs=PREFERENCES,
            workspace=str(folder),
            gecko_log=str(folder / "gecko.log"),
        )
    try:
        driver.start_session()
        driver.set_window_rect(width=1366, height=850)
        yield FirefoxPage(driver, folder / "gecko.log")
    finally:
        driver.cleanup()
        driver.instance = None  # Or it would be cleaned up again while Python shuts down.


class FirefoxPage:
    def __init__(self, driver, log):
        self.driver, self.log = driver, log
        self.keyboard = SimpleNamespace(press=self._press)
        self.mouse = SimpleNamespace(
            move=lambda x, y: self._mouse(type="pointerMove", x=x, y=y),
            down=lambda button="left": self._mouse(type="pointerDown", button=BUTTONS[button]),
            up=lambda button="left": self._mouse(type="pointerUp", button=BUTTONS[button]),
        )

    def perform(self, *sources):
        """WebDriver's input sources, each with its actions."""
        self.driver.actions.perform(list(sources))

    def _mouse(self, **action):
        self.perform({"type": "pointer", "id": "mouse", "actions": [action]})

    def _press(self, chord):
        keys = [KEYS.get(key, key) for key in (chord.split("+") if len(chord) > 1 else [chord])]
        down, up = ([{"type": kind, "value": key} for key in keys] for kind in ("keyDown", "keyUp"))
        self.perform({"type": "key", "id": "keyboard", "actions": down + up[::-1]})

    def errors_from(self, address):
        return [line for line in self.log.read_text().splitlines() if f"JavaScript error: {address}" in line]

    def set_default_timeout(self, milliseconds):
        self.driver.timeout.script = milliseconds / 1000

    def goto(self, url):
        self.driver.navigate(url)

    def evaluate(self, expression):
        script = f"const value = ({expression}); return typeof value === 'function' ? value() : value;"
        return self.driver.execute_script(script, sandbox=None)

    def until(self, condition, message=""):
        passing = (NoSuchElementException, StaleElementException)
        return Wait(self.driver, PATIENCE_MS / 1000, 0.02, passing).until(lambda _: condition(), message=message)

    def wait_for_selector(self, selector, by=By.CSS_SELECTOR):
        self.until(lambda: self.driver.find_element(by, selector).is_displayed(), selector)
        return self.driver.find_element(by, selector)

    def wait_for_text(self, selector, text):
        def shown():
            written = self.driver.find_element(By.CSS_SELECTOR, selector).get_property("textContent")
            return " ".join(text.split()) in " ".join(written.split())

        self.until(shown, f"{text} in {selector}")

    def locator(self, selector):
        return SimpleNamespace(bounding_box=lambda: self.wait_for_selector(selector).rect)

    def get_by_label(self, text):
        found = self.wait_for_selector(f"//*[@aria-label='{text}'] | //label[contains(., '{text}')]/input", By.XPATH)
        return SimpleNamespace(click=found.click, check=found.click)

    def get_by_role(self, role, name):
        return self.wait_for_selector(f"//{role}[contains(., '{name}')]", By.XPATH)

    def fill(self, selector, text):
        field = self.wait_for_selector(selector)
        field.clear()
        field.send_keys(text)

    def screenshot(self, clip):
        whole = Image.open(io.BytesIO(self.driver.screenshot(format="binary", full=False)))
        left, top, part = int(clip["x"]), int(clip["y"]), io.BytesIO()
        whole.crop((left, top, left + clip["width"], top + clip["height"])).save(part, "PNG")
        return part.getvalue()
