"""Telling that a downstream has answered with only the first page of its rows."""

import re
from typing import Any

_FLAGS = {"hasmore", "hasnext", "hasnextpage", "more", "moreavailable", "truncated", "istruncated"}
_NEXT = re.compile(r"(odata)?next(page|cursor|token|pagetoken|link|url|pageurl|offset|recordsurl)?")
_TOTALS = {"total", "totalcount", "totalitems", "totalresults", "totalelements", "totalrecords", "totalrows"}
_HOLDERS = {"meta", "pagination", "paging", "pageinfo", "links", "responsemetadata", "data", "result"}


def sign_of_more(data: Any) -> str | None:
    """The field of a reply which says that more rows exist."""
    if not isinstance(data, dict):
        return None
    parts = [data, *(v for k, v in data.items() if _plain(k) in _HOLDERS and isinstance(v, dict))]
    rows = max((len(v) for part in parts for v in part.values() if isinstance(v, list)), default=None)
    # In a record such as an order, `total` is a sum of money.
    is_record = any(re.search(r"(^id|_id|Id)$", str(key)) and _plain(key) != "requestid" for key in data)
    for key, value in (pair for part in parts for pair in part.items()):
        name = _plain(key)
        counts = name in _TOTALS and type(value) is int and not (is_record and name == "total")
        if (
            (name in _FLAGS and value is True)
            or (_NEXT.fullmatch(name) and value)
            or (counts and rows is not None and value > rows)
        ):
            return str(key)
    return None


def _plain(key: object) -> str:
    return re.sub("[^a-z]", "", str(key).lower())
