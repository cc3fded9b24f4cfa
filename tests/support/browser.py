"""Headless Chromium on file:// pages."""

import shutil
from contextlib import contextmanager

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@contextmanager
def chromium():
    """The one on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


def drawn(page):
    """Wait for the plots."""
    page.wait_for_selector("main[data-plots=drawn]", timeout=120_000)
    return page


def texts(page, selector):
    """The text of each visible match."""
    return page.locator(selector).filter(visible=True).all_text_contents()


def plotted(page, kind):
    """The texts inside the visible plots of one kind."""
    return texts(drawn(page), f"[data-kind={kind}] svg text")
