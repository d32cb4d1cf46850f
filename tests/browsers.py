"""Opening pages from files, in headless Chromium and Firefox."""

import shutil

import pytest

PROGRAMS = {
    "chromium": ["chromium", "chromium-browser", "google-chrome"],
    "firefox": ["firefox-esr", "firefox"],
}
# Firefox's own requests go to a proxy that is not there.
NOWHERE = {
    "network.proxy.type": 1,
    "network.proxy.socks": "127.0.0.1",
    "network.proxy.socks_port": 9,
}
NOWHERE |= {"network.proxy.socks5_remote_dns": True, "network.proxy.failover_direct": False}


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request):
    from playwright.sync_api import sync_playwright

    if not (path := next(filter(None, map(shutil.which, PROGRAMS[request.param])), None)):
        pytest.skip(f"{request.param} is not on the PATH")
    with sync_playwright() as playwright:
        if request.param == "chromium":
            own = {"args": ["--disable-background-networking"]}
        else:
            own = {"channel": "moz-firefox", "firefox_user_prefs": NOWHERE}
        launched = getattr(playwright, request.param).launch(executable_path=path, **own)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's page, and fails afterwards if that logged, asked for or ran anything."""
    events, pages = [], []

    def visit(result, width=1200):
        path = tmp_path / f"page{len(pages)}.html"
        if isinstance(result, str):
            path.write_text(f'<!doctype html><meta charset="utf-8">{result}', "utf-8")
        else:
            result.write(path)
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda own: events.append(own))
        page.on(
            "request",
            lambda own: own.url.startswith(("file:", "data:", "blob:")) or events.append(own),
        )
        page.goto(path.as_uri())
        page.frames[-1].wait_for_selector("body[data-ready]")
        return page

    yield visit
    for page in pages:
        page.close()
    assert events == []
