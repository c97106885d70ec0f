"""Find the dates of a request."""

import re
from datetime import date

from reach_router.language.clock import Clock
from reach_router.language.text import Text
from reach_router.preparse.dates.period import Period, When


def find_dates(text: Text, clock: Clock) -> list[When]:
    found = []
    for match in re.finditer(r"\b\d{4}-\d\d-\d\d\b", text.lower, re.ASCII):
        try:
            day = date.fromisoformat(match[0])
        except ValueError:
            found.append(When(*match.span(), (), "invalid"))
        else:
            found.append(When(*match.span(), (Period(day, day),)))
    return found
