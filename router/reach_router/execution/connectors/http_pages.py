"""Replies that come in pages, each of which names the next in its `Link` header (RFC 8288)."""

from dataclasses import replace
from typing import Any

from aiohttp import ClientResponse
from yarl import URL

from reach_router.execution.connectors.http_request import HttpRequest


def next_link(head: ClientResponse) -> URL | None:
    try:
        links = head.links.values()
    except ValueError:  # a target that is no URL
        return URL() if "next" in ",".join(head.headers.getall("Link")).lower() else None
    return next((URL(link["url"]) for link in links if "next" in str(link.get("rel")).lower().split()), None)


def on_same_host(source: URL, target: URL) -> bool:
    """Within the origin, or on to its HTTPS."""
    try:
        upgraded = source.is_default_port() and target.origin() == source.origin().with_scheme("https")
        return not target.user and (upgraded or target.origin() == source.origin())
    except ValueError:
        return False


def next_request(first: HttpRequest, link: URL) -> HttpRequest | None:
    """`None` where the link is not to be followed."""
    if first.method != "GET" or not on_same_host(first.url, link):
        return None
    # A caller who gives the page, offset or cursor asks for that one page.
    asked = first.url.query
    if any(key in link.query and link.query[key] != asked[key] for key, _ in first.query if key in asked):
        return None
    return replace(first, location=str(link.with_fragment(None)), query=[])


def holds_rows(page: Any) -> bool:
    """A list, or an envelope around one. After a single record, the next is another record."""
    if isinstance(page, dict):
        return "id" not in page and any(map(holds_rows, page.values()))
    return isinstance(page, list)


def joined(earlier: Any, later: Any) -> Any:
    """Lists are put end to end. Other fields are the later page's, which knows if more follow."""
    if isinstance(earlier, list) and isinstance(later, list):
        return earlier + later
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        raise ValueError("the pages differ in shape")
    whole = dict(later)
    holders = {key: value for key, value in earlier.items() if holds_rows(value)}
    for key, value in holders.items():
        repeated = len(holders) > 1 and later.get(key) == value  # such as the names of the columns
        whole[key] = value if repeated or later.get(key) is None else joined(value, later[key])
    return whole
