"""A dataset's `now`, in any spelling that has one reading."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone
from functools import lru_cache

_YEAR_LAST = re.compile(r"(?<![\d./-])(\d\d?)[./-] ?(\d\d?)[./-] ?\d{4}(?!\d)")
_YEAR_FIRST = re.compile(r"\s*\d{4}\D")
_WHOLE_DATES = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True}


def order_of(cells: Iterable[str]) -> str | None:
    """One 25.03.2026 in a column shows how its 01.04.2026 is meant."""
    dates = [found for cell in cells if (found := _YEAR_LAST.search(cell))]
    orders = {order for date in dates for group, order in ((1, "DMY"), (2, "MDY")) if int(date[group]) > 12}
    return orders.pop() if len(orders) == 1 else None


@lru_cache(maxsize=1024)
def moment(written: str, order: str | None = None) -> datetime:
    """Raises `ValueError`."""
    with suppress(ValueError):
        return datetime.fromisoformat(written.strip())
    if _YEAR_FIRST.match(written):
        orders = ["YMD"]
    elif re.search(r"\d{4}", written):
        orders = [order] if order and _YEAR_LAST.search(written) else ["DMY", "MDY"]
    else:
        orders = ["DMY", "MDY", "YMD"]
    # Trying every language takes seconds.
    readings = _readings(written, orders, ["en", "zh"]) or _readings(written, orders, None)
    if not readings:
        raise ValueError(f"{written!r} is no date with a day, month and year, such as 2026-03-11T10:00")
    if len(readings) > 1:
        options = " or ".join(sorted(f"{one:%Y-%m-%d}" for one in readings))
        raise ValueError(f"{written!r} has several readings; write {options}")
    return readings.pop()


def _readings(written: str, orders: list[str], languages: list[str] | None) -> set[datetime]:
    import dateparser  # slow to import

    found = set()
    for order in orders:
        with suppress(ValueError, OverflowError):
            if one := dateparser.parse(
                written, languages=languages, settings=_WHOLE_DATES | {"DATE_ORDER": order}
            ):
                offset = one.utcoffset()
                found.add(one if offset is None else one.replace(tzinfo=timezone(offset)))
    return found
