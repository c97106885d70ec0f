"""Catalogues as users import them, and requests that are easily misread."""

from pathlib import Path

from reach_router.evaluation.dataset import Case
from suites.suite import SuitePart, read_json, read_json_lines


def _cases(folder: Path) -> list[Case]:
    return [Case.model_validate(row) for row in read_json_lines(folder / "cases.jsonl")]


def servers(data: Path) -> list[SuitePart]:
    """Each real MCP server behind its own router, with its tools as it lists them."""
    folders = sorted(path.parent for path in data.glob("servers/*/tools.json"))
    listed = (read_json(folder / "tools.json") for folder in folders)
    return [
        SuitePart(tools["tools"] if isinstance(tools, dict) else tools, _cases(folder))
        for folder, tools in zip(folders, listed, strict=True)
    ]
