"""Take docs/report.png: `python -m benchmarks.report_screenshot`."""

import tempfile
from contextlib import chdir
from pathlib import Path

import demoweigh
from benchmarks.browser import chromium
from benchmarks.tables import ROOT, real_data


def main() -> None:
    source = (real_data() / "lerobot21-cr5").resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), chromium() as browser:
        Path("cr5").symlink_to(source)
        demoweigh.audit("cr5", out="cr5-audit")
        page = browser.new_page(viewport={"width": 1360, "height": 900}, device_scale_factor=1.5)
        page.goto(Path("cr5-audit/report.html").resolve().as_uri())
        page.locator(".row", has_text="idle start").first.click()
        page.screenshot(path=ROOT / "docs" / "report.png")


if __name__ == "__main__":
    main()
