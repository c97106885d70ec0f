"""Actions for what the grammar leaves to dateparser: the stamps of logs and mail, and rare time zones.

It is handed one token and never the request, in which it would take "may" and order numbers for dates.
"""

import re
from datetime import datetime, timezone, tzinfo
from functools import lru_cache

from reach_router.language.dates.meanings import Context, Dates, Mismatch, action, fixed, require
from reach_router.language.dates.period import Period
from reach_router.language.dates.times import zone
from reach_router.language.tables import table

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


@action
def stamp(context: Context, written: str) -> Dates:
    """Wed, 11 Mar 2026 10:00:00 +0100. Its year is whole and its month is certain, so nothing is guessed."""
    moment = _parsed(re.sub(r"(?<=/\d{4}):", " ", written))
    if moment is None or (written[:3] in _WEEKDAYS and written[:3] != _WEEKDAYS[moment.weekday()]):
        raise ValueError("no such moment")
    # IST and CST mean here what they mean anywhere else in a request.
    known = (name for name in table("dates", "en")["values"]["ZONE_WORD"] if " " in name)
    named = next((name for name in known if name.split()[0].lower() in written.split()), None)
    offset = zone(context, named) if named else _offset(moment)
    return fixed(Period(moment.date(), moment.date(), moment.time(), moment.time(), offset), "time")


@action
def abbreviated_zone(_: Context, letters: str) -> tzinfo:
    """NZDT, MSK."""
    zones = table("dates", "en")["zones"]
    require(letters.endswith(tuple(zones["endings"])) and letters not in zones["doubtful"])
    known = table("dates", "en")["values"]["ZONE_WORD"].values()
    require(not any(letters in names[0].split("|") for names in known))  # the table's reading stands
    moment = _parsed(f"2000-01-01 00:00 {letters}")
    if moment is None or (offset := _offset(moment)) is None:
        raise Mismatch
    return offset


def _offset(moment: datetime) -> tzinfo | None:
    offset = moment.utcoffset()
    return None if offset is None else timezone(offset)


@lru_cache(maxsize=256)
def _parsed(written: str) -> datetime | None:
    import dateparser  # slow to import, and few requests need it

    settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
    moment: datetime | None = dateparser.parse(written, languages=["en"], settings=settings)
    return moment
