"""Headless Chromium, as an operator would use it."""

import os
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import Unavailable, eventually
from harness.admin import Admin


class Browser:
    def __init__(self) -> None:
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if chromium is None or driver is None:
            raise Unavailable("chromium and chromedriver are not installed")
        options: Any = webdriver.ChromeOptions()
        options.binary_location = chromium
        for flag in ("headless", "disable-gpu", "disable-quic", "disable-dev-shm-usage",
                     "disable-background-networking", "disable-component-update", "disable-sync",
                     "no-first-run", "no-proxy-server", "hide-scrollbars",
                     "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
            options.add_argument(f"--{flag}")
        if os.geteuid() == 0:
            options.add_argument("--no-sandbox")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver: Any = webdriver.Chrome(service=Service(driver), options=options)
        self.emulate(1280, 900, "light")

    def close(self) -> None:
        self.driver.quit()

    def emulate(self, width: int, height: int, scheme: str, scale: float = 1) -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": scale, "mobile": False})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})

    def evaluate(self, expression: str, *arguments: Any) -> Any:
        return self.driver.execute_script(f"return {expression}", *arguments)

    def text(self, selector: str) -> str:
        """What is visible in all that match."""
        return "\n".join(self.evaluate("[...document.querySelectorAll(arguments[0])].filter(e => "
                                       "e.checkVisibility()).map(e => e.innerText)", selector))

    def wait_for(self, selector: str, text: str) -> None:
        __tracebackhide__ = True
        eventually(lambda: text if text in (seen := self.text(selector)) else seen, text)

    def click(self, within: str, label: str) -> None:
        def attempt() -> bool:
            try:
                for button in self.driver.find_elements(By.CSS_SELECTOR, f"{within} button"):
                    if button.text == label:
                        button.click()
                        return True
            except StaleElementReferenceException:  # redrawn meanwhile
                pass
            return False

        eventually(attempt)

    def type(self, selector: str, keys: str) -> None:
        self.driver.find_element(By.CSS_SELECTOR, selector).send_keys(keys)

    def sign_in(self, admin: Admin) -> None:
        self.driver.get(admin.url)
        self.type("#token", f"{admin.token}\n")
        self.wait_for("#totals", "Waiting")

    def complaints(self) -> list[str]:
        """Since the last call: exceptions, and what the content security policy blocked."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["source"] != "network"]

    def screenshot(self, path: Path) -> None:
        path.write_bytes(self.driver.get_screenshot_as_png())
