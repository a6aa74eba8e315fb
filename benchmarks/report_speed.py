"""What report.html costs to write and to open: `python -m benchmarks.report_speed [--quick]`."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import demoweigh
from benchmarks import tables
from benchmarks.browser import chromium
from demoweigh.report.audit_page import report_html

MOVES = 20
NEXT_EPISODES = f"""async () => {{
  const start = performance.now();
  for (let move = 0; move < {MOVES}; move++) {{
    document.body.dispatchEvent(new KeyboardEvent("keydown", {{ key: "j", bubbles: true }}));
    await new Promise(requestAnimationFrame);
  }}
  return (performance.now() - start) / {MOVES};
}}"""


def reaching(episodes: int, steps: int = 200, joints: int = 14) -> demoweigh.Dataset:
    """Smooth reaches with sensor noise, a tenth of which start idle."""
    rng = np.random.default_rng(0)
    idle = 0.25 * (np.arange(episodes) % 10 == 0)[:, None, None]
    phase = np.clip((np.linspace(0, 1, steps + 1)[:, None] - idle) / (1 - idle), 0, 1)
    paths = np.sin(phase * np.linspace(2, 7, joints)) * rng.normal(1, 0.2, (episodes, 1, joints))
    states = paths[:, :-1] + rng.normal(0, 1e-4, (episodes, steps, joints))
    return demoweigh.Dataset.from_arrays(states.astype(np.float32), paths[:, 1:].astype(np.float32), fps=20)


def measure(name: str, dataset: demoweigh.Dataset, browser) -> dict:
    audit = demoweigh.audit(dataset)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "report.html"
        start = time.perf_counter()
        size = file.write_bytes(report_html(audit, audit.request, file.parent).encode())
        written = time.perf_counter() - start
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(file.as_uri())
        opened = page.wait_for_function(
            "() => document.querySelector('.chart') && performance.now()"
        ).json_value()
        moved = page.evaluate(NEXT_EPISODES)
        page.close()
    counts = {"episodes": len(dataset), "steps": dataset.steps, "bytes": size}
    return {"set": name, **counts, "write_s": written, "open_ms": opened, "move_ms": moved}


def table(results: dict) -> str:
    header = ["Set", "Episodes", "Steps", "Size", "Writing", "Opening", "Next episode"]
    rows = [
        [
            *(r["set"], f"{r['episodes']:,}", f"{r['steps']:,}", f"{r['bytes'] / 1e6:.1f} MB"),
            *(f"{r['write_s']:.2f} s", f"{r['open_ms'] / 1e3:.2f} s", f"{r['move_ms']:.0f} ms"),
        ]
        for r in results["sets"]
    ]
    return f"{tables.markdown(header, rows)}\n\nMeasured on {results['hardware']}."


def main() -> None:
    quick = "--quick" in sys.argv
    sets = {
        "g1-inspire": demoweigh.load(tables.real_data() / "lerobot21-g1-inspire"),
        "generated reaches": reaching(200 if quick else 5000),
    }
    with chromium() as browser:
        results = {"hardware": tables.hardware(), "sets": [measure(*item, browser) for item in sets.items()]}
    print(table(results))
    if not quick:
        tables.save("report_speed", results)
        tables.publish("report.md", "report-speed", table(results))


if __name__ == "__main__":
    main()
