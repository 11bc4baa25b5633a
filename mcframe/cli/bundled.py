"""The studies and profiles that ship with mcframe."""

import re
from importlib.resources import files
from pathlib import Path


def _folder(package: str) -> Path:
    return Path(str(files(f"mcframe.{package}")))


def studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_folder("experiments").glob("*.toml"))}


def profiles() -> dict[str, Path]:
    return {
        path.stem: path for path in sorted(_folder("profiles").iterdir()) if path.suffix in (".toml", ".sh")
    }


def companions(study: Path) -> list[Path]:
    """Return the Python files that a study names."""
    return [
        study.with_name(name) for name in dict.fromkeys(re.findall(r'"(\w+\.py):', study.read_text("utf-8")))
    ]


def purpose(path: Path) -> str:
    """Return a file's first sentence."""
    comments = [line[2:] for line in path.read_text("utf-8").splitlines() if line.startswith("# ")]
    return " ".join(comments).partition(". ")[0].removesuffix(".") + "."
