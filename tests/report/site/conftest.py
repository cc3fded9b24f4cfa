import shutil
from importlib.util import find_spec

import pytest

from support.browser import chromium, drawn


@pytest.fixture(scope="module")
def browser(missing):
    if not (shutil.which("chromium") and find_spec("playwright")):
        missing("needs Playwright, and chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if a page logs an error or a warning, or asks for anything but a file."""
    faults, contexts = [], []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(path, plots=True, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.route(lambda url: not url.startswith("file:"), block)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.goto(path.as_uri())
        return drawn(page) if plots else page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="module")
def module_folder(tmp_path_factory):
    """A folder, with a home of its own, for a site that a module's tests share."""
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLBENCH_HOME", str(folder / "home"))
        yield folder
