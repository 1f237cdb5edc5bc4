"""The recipes of docs/receivers.md, as they stand there."""

import re
from typing import Any, NamedTuple

import yaml

from .cli import ROOT


class Recipe(NamedTuple):
    endpoints: dict[str, Any]
    sql: str
    text: str


def recipe(heading: str, replacements: dict[str, Any]) -> Recipe:
    """`replacements` turns the example's hosts and paths into the test's."""
    text = (ROOT / "docs/receivers.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL))
    for example, real in replacements.items():
        assert example in blocks["yaml"]
        blocks["yaml"] = blocks["yaml"].replace(example, str(real))
    return Recipe(yaml.safe_load(blocks["yaml"])["endpoints"], blocks["sql"], text)
