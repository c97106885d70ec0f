"""The options and the Markdown table that the benchmark scripts share."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from suites import SUITES


def suite_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("suites", nargs="*", type=_suite, metavar="SUITE", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--data", type=data_folder, required=True, help="the folder that download.py filled")
    parser.add_argument("--split", choices=("test", "dev"), default="test", help="tune on dev rows only")
    return parser


def data_folder(name: str) -> Path:
    if not Path(name).is_dir():
        raise argparse.ArgumentTypeError(f"{name} is not a folder; eval/download.py fetches the data")
    return Path(name)


def _suite(name: str) -> str:
    if name not in SUITES:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(SUITES)}")
    return name


def print_header(columns: list[str]) -> None:
    print_row(columns)
    print_row(["---", *["--:"] * (len(columns) - 1)])


def print_row(cells: Iterable[object]) -> None:
    shown = (
        "" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells
    )
    print(f"| {' | '.join(shown)} |", flush=True)
