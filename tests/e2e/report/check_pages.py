"""Opens reports in headless Chromium, and checks that their charts agree with their tables.

    check_pages.py PAGE...

Prints what each page shows and how long it took to draw, and fails if a check does.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

# The browser itself asks for nothing either: no name resolves, and no proxy is used.
CHROMIUM = [
    "chromium", "--headless", "--disable-gpu", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1300,1000", "--enable-logging=stderr",
    "--dump-dom",
]
# Its sandbox does not start as root.
if os.geteuid() == 0:
    CHROMIUM.append("--no-sandbox")


def console_of(page: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(__file__).with_name("probe.js").read_bytes()
        copy = Path(folder, "page.html")
        copy.write_bytes(page.read_bytes() + b"<script>" + probe + b"</script>")
        browser = subprocess.run(
            [*CHROMIUM, f"--user-data-dir={folder}/profile", copy.as_uri()],
            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=200, check=True)
    messages = re.findall(r":CONSOLE[^\]]*\] (.*)", browser.stderr.decode(errors="replace"))
    return [message for message in messages if ", source: chrome://" not in message]


def seconds_of(duration: str) -> int:
    days, _, clock = duration.rpartition("-")
    parts = [int(part) for part in reversed(clock.split(":"))]
    return int(days or 0) * 86400 + sum(part * 60**place for place, part in enumerate(parts))


def checks_of(seen: dict[str, Any]) -> Iterator[tuple[str, float, float, float]]:
    """Yields what is checked, what the page has, what it should have, and the margin."""
    yield "requests", seen["requests"], 0, 0
    yield "images", seen["images"], 0, 0
    yield "the view after dragging", seen["afterDrag"], 1 / 4, 0.01
    yield "the view after zooming", seen["afterZoom"], 1 / 12, 0.01
    yield "the whole view", seen["afterReset"], 1, 1e-9
    for drawn in seen["schedules"]:
        table = drawn["table"]
        jobs = int(table["jobs"])
        key = {text.split(" ", 1)[1]: int(text.split()[0].replace(",", "")) for text in drawn["key"]}
        yield "jobs on nodes", key["started in turn"] + key["backfilled"], jobs, 0
        yield "backfilled", 100 * key["backfilled"] / jobs, float(table["backfilled"][:-1]), 0.051
        yield "jobs by wait", sum(drawn["jobsByWait"]), jobs, 0
        yield "jobs by size and length", sum(drawn["jobsInGrid"]), jobs, 0
        # The table has only what has happened.
        if "planned" in key:
            continue
        cpu_hours = drawn["percentSeconds"] / 100 * drawn["cpus"] / 3600
        margin = 0.0051 if "." in table["CPU hours"] else 0.51
        yield "CPU hours", cpu_hours, float(table["CPU hours"]), margin
        yield "mean wait", drawn["waitedSeconds"] / jobs, seconds_of(table["mean wait"]), 0.51
        used = drawn["percentSeconds"] / 100 / seen["seconds"]
        yield "the painted share", drawn["painted"], used, 0.06


def check(page: Path) -> list[str]:
    messages = console_of(page)
    probed = re.match(r'"probed (\S*)"', messages[-1]) if messages else None
    if probed is None or len(messages) > 1:
        return [f"the console has: {message[:300]}" for message in messages] or ["no script ran"]
    seen = json.loads(unquote(probed[1]))
    print(f"{page}: {', '.join(seen['schedules'][0]['key'])}; drawn in {seen['readyMs']:.0f} ms")
    print(seen["tip"].partition("\n")[0])
    return [f"{what}: {actual}, not {wanted}" for what, actual, wanted, margin in checks_of(seen)
            if not abs(actual - wanted) <= margin]


def main() -> int:
    faults = [f"{page}: {fault}" for page in sys.argv[1:] for fault in check(Path(page))]
    for fault in faults:
        print("WRONG", fault)
    return 1 if faults or len(sys.argv) < 2 else 0


if __name__ == "__main__":
    sys.exit(main())
