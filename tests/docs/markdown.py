"""As much of Markdown as the manual's tests need."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

FENCED = re.compile(
    r"^(?P<marks>(?: *<!--.*-->\n)*)(?P<indent> *)```(?P<language>\S*)\n"
    r"(?P<text>(?:.*\n)*?)(?P=indent)```$",
    re.MULTILINE,
)
MARK = re.compile(r"<!-- (?P<name>[a-z ]+?)(?:: (?P<value>.+?))? -->")
INLINE_CODE = re.compile(r"`([^`]+)`")
LINK = re.compile(r"\]\(([^)\s]+)\)")


@dataclass(frozen=True)
class Block:
    line: int
    section: str
    language: str
    text: str
    marks: dict[str, str]  # The comments above it, as in <!-- not run: it needs root -->.


@dataclass(frozen=True)
class Page:
    path: Path
    blocks: list[Block]
    prose: str

    def inline_code(self) -> list[str]:
        return [" ".join(code.split()) for code in INLINE_CODE.findall(self.prose)]

    def links(self) -> list[str]:
        return LINK.findall(INLINE_CODE.sub("", self.prose))

    def anchors(self) -> set[str]:
        """As GitHub makes them from the headings."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def read_page(path: Path) -> Page:
    text = path.read_text(encoding="utf-8")
    blocks = []
    for found in FENCED.finditer(text):
        body = textwrap.dedent(found["text"])
        headings = re.findall(r"^## (.*)", text[: found.start()], re.MULTILINE)
        blocks.append(
            Block(
                line=text.count("\n", 0, found.start("text")),
                section=headings[-1] if headings else "",
                language=found["language"] or ("console" if body.startswith("$ ") else "text"),
                text=body,
                marks={mark["name"]: mark["value"] or "" for mark in MARK.finditer(found["marks"])},
            )
        )
    return Page(path, blocks, FENCED.sub("", text))
