"""What writing a result adds, and how quickly a large report opens and filters.

    uv run benchmarks/writing.py

Writing is set beside copying the finished file. The report needs Chromium.
"""

import os
import shutil
import time

from measure import COMMAND, as_file, best_of, header, row, run, scratch
from playwright.sync_api import sync_playwright

DATA, SETS_COUNT, RULES_COUNT = "T20.I8.D100K.N2000", 100, 500
FILTERS = {"min-confidence": "90", "min-lift": "50", "min-count": "550", "search": "12"}
TIMED_TYPING = """([id, text]) => new Promise((done) => {
  const [box, start] = [document.getElementById(id), performance.now()];
  box.value = text;
  box.dispatchEvent(new Event("input"));
  requestAnimationFrame(() => setTimeout(() => done((performance.now() - start) / 1000)));
})"""


def files(path, folder):
    mining = *COMMAND, "itemsets", path, "--min-count", SETS_COUNT
    counting = min(run(*mining, "--count") for _ in range(5))
    header(f"{int(counting.output.split()[-1]):,} itemsets as", "MB", "Added, s", "Copying, s")
    for ending in (".csv", ".jsonl", ".parquet"):
        targets = [f"{folder}/{turn}{ending}" for turn in range(5)]
        added = min(run(*mining, "-o", target).seconds for target in targets) - counting.seconds
        copying = min(run("cp", "--reflink=never", own, f"{own}.copy").seconds for own in targets)
        row(ending, os.path.getsize(targets[0]) / 1e6, added, copying)
        for target in targets:
            os.remove(target)
            os.remove(f"{target}.copy")


def report(path, folder):
    mining = *COMMAND, "rules", path, "--min-count", RULES_COUNT
    page_file = f"{folder}/report.html"
    written = min(run(*mining, "-o", page_file) for _ in range(2))  # the first may compile
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )

        def opened():
            (page := browser.new_page()).goto(f"file://{page_file}")
            page.wait_for_selector("body[data-ready]")
            return page

        opening, page = best_of(3, opened)
        time.sleep(1)  # until the other pages are idle
        typing = [(name, own) for name, text in FILTERS.items() for own in (text, "")]
        slowest = max(page.evaluate(TIMED_TYPING, own) for own in typing)
        header("Rules in a report", "Writing, s", "Opening, s", "The slowest filter, s")
        row(page.evaluate("data.total"), written.seconds, opening, slowest)


if __name__ == "__main__":
    with scratch() as folder:
        files(path := as_file(DATA, folder), folder)
        report(path, folder)
