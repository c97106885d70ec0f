"""Dates, times and their ranges, in English and Chinese."""

from reach_router.language.dates.find import find_dates
from reach_router.language.dates.period import Period, When

__all__ = ["Period", "When", "find_dates"]
