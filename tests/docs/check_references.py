#!/usr/bin/env python3
"""What the manual refers to exists: pages, headings, the project's files and commands' options.

    check_references.py SOURCE_DIR OPTIONS_FILE
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from markdown import Page, read_page

PROJECT_FILE = re.compile(
    r"(?<![\w/.$}-])((?:\.ci|bench|cmake|docs|examples|include|lib|scripts|tests|tools)/[\w./*-]*)"
)
PLACEHOLDER = re.compile(r"\b[A-Z]+\b")
# What follows these operands is another program's command line.
COMMAND_END = re.compile(r" (?:--|\||&&|#|\./\S+)(?: |$)|[;)]")
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")

Options = dict[str, set[str]]


def read_options(path: Path) -> Options:
    options: Options = defaultdict(set)
    for line in path.read_text(encoding="utf-8").splitlines():
        command, spelling = line.split("\t")
        options[command].add(spelling.rstrip("[=]"))
    return dict(options)


def broken_links(page: Page) -> Iterator[str]:
    for link in page.links():
        if "://" in link:
            continue
        name, _, anchor = link.partition("#")
        target = page.path.parent / name if name else page.path
        if not target.exists():
            yield f"the link {link} leads nowhere"
        elif anchor and anchor not in read_page(target).anchors():
            yield f"the link {link} leads to no heading"


def code_lines(page: Page) -> list[str]:
    blocks = [block for block in page.blocks if block.language in ("sh", "console")]
    return page.inline_code() + [line for block in blocks for line in block.text.splitlines()]


def missing_files(page: Page, root: Path) -> Iterator[str]:
    for code in code_lines(page):
        if "../shared" in code:
            yield f"{code} names a folder that users do not have"
        for name in PROJECT_FILE.findall(code):
            is_installed = name.startswith(("lib/cmake", "lib/pkgconfig", "lib/systemd", "lib/lib"))
            pattern = name.rstrip("./")
            if not is_installed and not PLACEHOLDER.search(name) and not any(root.glob(pattern)):
                yield f"there is no {name}"


def unknown_options(page: Page, options: Options) -> Iterator[str]:
    names = "|".join(sorted(options, key=len, reverse=True))
    for code in code_lines(page):
        for call in re.finditer(rf"(?:^|[ (])({names})(?= )", code):
            words = COMMAND_END.split(QUOTED.sub("", code[call.end() :]))[0]
            # Up to the next command, as in `salloc -N2 srun --label hostname`.
            words = re.split(rf" (?:{names}) ", words)[0]
            for option in re.findall(r" \[?(--[a-z][a-z0-9-]*)", words):
                if option not in options[call[1]]:
                    yield f"{call[1]} has no option {option}"


def unlisted_pages(readme: Page, pages: list[Page]) -> Iterator[str]:
    rows = re.findall(r"^\| \[[^]]+\]\(docs/([^)]+)\)", readme.prose, re.MULTILINE)
    for page in pages:
        if (count := rows.count(page.path.name)) != 1:
            yield f"the table of pages has {page.path.name} {count} times"


def main(root: Path, options_file: Path) -> int:
    options = read_options(options_file)
    readme = read_page(root / "README.md")
    pages = [read_page(path) for path in sorted(root.glob("docs/*.md"))]
    faults = [f"README.md: {fault}" for fault in unlisted_pages(readme, pages)]
    for page in [readme, *pages]:
        found = [*broken_links(page), *missing_files(page, root), *unknown_options(page, options)]
        faults += [f"{page.path.relative_to(root)}: {fault}" for fault in found]
    print(*faults, f"{len(faults)} faults in {len(pages) + 1} pages", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
