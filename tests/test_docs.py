"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "storage/README.md", ROOT / "cluster/README.md"]
)
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, project, cli):
    """A block with a title is saved as that file. Python runs, and so do the shell's mcframe commands."""
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for link in re.findall(r"\]\(([^)#]+)[^)]*\)", text):
        assert (page.parent / link).exists(), link
    for language, title, code in BLOCK.findall(text):
        if title:
            project.write(title, code)
        elif language == "python":
            exec(code, names)
        elif language == "sh":
            for program, *arguments in (
                shlex.split(line, comments=True) for line in code.splitlines() if line
            ):
                if program == "mcframe":
                    cli(*arguments)
