"""Placing a call's arguments in an HTTP request, in OpenAPI's styles."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote

from aiohttp import MultipartWriter
from pydantic import Field, PositiveInt
from yarl import URL

from reach_router.execution.connectors.base import Call, Options, bad_argument
from reach_router.execution.connectors.http_xml import as_xml
from reach_router.execution.connectors.placeholders import PLACEHOLDER, as_text, fill, is_complete, names_in

Pairs = list[tuple[str, str]]  # each name, and its value as it is sent

JSON_LINES = re.compile(r"/(x-)?(ndjson|jsonl|json-?lines|json-seq|stream\+json)$")

_URL = re.compile(r"(https?://[^/?#]+)([^?#]*)\??([^#]*)", re.IGNORECASE)
_DELIMITERS = {"spaceDelimited": "%20", "pipeDelimited": "%7C"}
_COOKIE_SYNTAX = "!#$&'()*+/:<=>?@[]^`{|}"
_URL_SYNTAX = "/%:@!$&'()*+,;=?"


class Placement(Options):
    """Where in the request an argument goes, and in which style."""

    place: Literal["path", "query", "header", "cookie", "body"] | None = Field(default=None, alias="in")
    name: str | None = None
    style: Literal[
        "simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "deepObject", "json", None
    ] = None
    explode: bool | None = None
    content_type: str | None = Field(default=None, alias="contentType")  # of its part of a multipart body


class KeyPlacement(Options):
    """Where in the request a credential goes."""

    place: Literal["header", "query", "cookie"] | None = Field(default=None, alias="in")
    name: str | None = None
    scheme: str | None = None


class HttpOptions(Options):
    """The keys of an `http` execution."""

    url: str
    method: str | None = Field(default=None, pattern=r"^[A-Za-z]+$")
    send: dict[str, Placement] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    body: str | None = None
    content_type: str = Field(default="application/json", alias="contentType")
    credentials: dict[str, KeyPlacement] = Field(default_factory=dict)
    max_pages: PositiveInt | None = Field(default=None, alias="maxPages")


@dataclass
class HttpRequest:
    """An HTTP request while it is being put together."""

    method: str
    location: str  # percent-encoded, with the query that the execution itself writes
    query: Pairs = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: Pairs = field(default_factory=list)
    body: bytes | MultipartWriter | None = None

    @property
    def url(self) -> URL:
        query = _as_query(self.query)
        joint = "&" if "?" in self.location else "?"
        return URL(self.location + joint * bool(query) + query, encoded=True)

    def set_header(self, name: str, value: str) -> None:
        self.headers = {key: old for key, old in self.headers.items() if key.lower() != name.lower()}
        self.headers[name] = value

    def set_query(self, name: str, value: str) -> None:
        """A redirect or a link to the next page may hold it already."""
        start, _, written = self.location.partition("?")
        kept = [pair for pair in written.split("&") if pair and unquote(pair.partition("=")[0]) != name]
        self.location = start + "?" * bool(kept) + "&".join(kept)
        self.query = [*(pair for pair in self.query if pair[0] != name), (name, quote(value, ","))]

    def set_cookie(self, name: str, value: str) -> None:
        """As the server issued it, and so with its own escapes."""
        others = [pair for pair in self.cookies if pair[0] != name]
        self.cookies = [*others, (name, quote(value, _COOKIE_SYNTAX + '%,"'))]


def build_request(call: Call, options: HttpOptions) -> HttpRequest:
    method = (options.method or ("POST" if call.tool.writes else "GET")).upper()
    request = HttpRequest(method, _location(call, options))
    templates = [options.url, *options.headers.values()]
    placed = {options.body, *(name for template in templates for name in names_in(call, template))}
    fields: dict[str, tuple[Any, Placement]] = {}
    # Exploded objects and undeclared arguments must not pose as what the execution or policy has fixed.
    owners = dict.fromkeys(dict(parse_qsl(request.location.partition("?")[2], keep_blank_values=True)), "")
    fixed = ";".join(text for name, text in options.headers.items() if name.lower() == "cookie")
    cookie_owners = {pair.partition("=")[0].strip(): "" for pair in fixed.split(";")}
    for argument, value in call.arguments.items():
        how = options.send.get(argument, Placement())
        place = how.place or ("path" if argument in placed else "query" if method == "GET" else "body")
        name = how.name or argument
        if place == "body":
            if name in fields:
                raise bad_argument(argument, f"another argument is sent as {name!r}")
            fields[name] = value, how
        elif value is None or place == "path":
            continue
        elif place == "header":
            request.set_header(name, _header_value(argument, _listed(argument, value, how)))
        elif place == "cookie":
            for key, text in _form_pairs(name, value, how, _COOKIE_SYNTAX):
                if cookie_owners.setdefault(key, argument) != argument:
                    raise bad_argument(argument, f"the cookie {key!r} is another's")
                request.cookies.append((quote(key, _COOKIE_SYNTAX.replace("=", "")), text))
        else:
            for key, text in _form_pairs(name, value, how):
                if owners.setdefault(key, argument) != argument:
                    raise bad_argument(argument, f"the query has {key!r} already")
                request.query.append((key, text))
    for name, template in options.headers.items():
        if is_complete(call, template):
            request.set_header(name, fill(call, template, lambda key, v: _header_value(key, as_text(v))))
    _add_body(request, call, options, fields)
    return request


def _location(call: Call, options: HttpOptions) -> str:
    def in_host(name: str, value: Any) -> str:
        if not re.fullmatch(r"[A-Za-z0-9-]+", as_text(value)):
            raise bad_argument(name, "in a host name it takes only letters, digits and hyphens")
        return as_text(value)

    def in_path(name: str, value: Any) -> str:
        return _path_value(name, value, options.send.get(name, Placement()))

    parts = _URL.match(options.url.strip())
    if not parts or "@" in parts[1]:
        raise call.misconfigured("its url must start with http:// or https://, and hold no password")
    for name in set(PLACEHOLDER.findall(options.url)) - set(names_in(call, options.url)):
        raise call.misconfigured(f"its url has {{{name}}}, which is no parameter")
    segments = []
    for template in _escaped(parts[2]).split("/"):
        segments.append(fill(call, template, in_path))
        # Servers resolve dot segments even when they are percent-encoded.
        if (names := names_in(call, template)) and segments[-1] in ("", ".", ".."):
            raise bad_argument(names[0], f"{segments[-1]!r} would name another path")
    query = [
        fill(call, pair, lambda _, value: ",".join(map(_encoded, _parts(value, Placement()))))
        for pair in _escaped(parts[3]).split("&")
        if pair and is_complete(call, pair)
    ]
    try:
        origin = URL(fill(call, parts[1], in_host)).origin()
    except ValueError:
        raise call.misconfigured("its url has no valid host and port") from None
    return f"{origin}{'/'.join(segments) or '/'}{'?' * bool(query)}{'&'.join(query)}"


def _escaped(template: str) -> str:
    """The execution's own text may hold spaces or Chinese. Its placeholders stay as they are."""
    pieces = PLACEHOLDER.split(template)
    return "".join(f"{{{piece}}}" if n % 2 else quote(piece, _URL_SYNTAX) for n, piece in enumerate(pieces))


def _encoded(text: str) -> str:
    return quote(text, safe="")


def _parts(value: Any, how: Placement) -> list[str]:
    if how.style == "json":
        return [json.dumps(value, separators=(",", ":"))]
    if isinstance(value, dict) and how.explode:
        return [f"{key}={as_text(inner)}" for key, inner in value.items()]
    if isinstance(value, dict):
        return [as_text(part) for pair in value.items() for part in pair]
    return [as_text(item) for item in (value if isinstance(value, list) else [value])]


def _path_value(argument: str, value: Any, how: Placement) -> str:
    keyed = isinstance(value, dict) and how.explode
    if keyed:
        parts = [f"{_encoded(key)}={_encoded(as_text(inner))}" for key, inner in value.items()]
    else:
        parts = [_encoded(part) for part in _parts(value, how)]
    if how.style == "label":
        return "." + ("." if how.explode else ",").join(parts)
    if how.style == "matrix":
        start = ";" if keyed else f";{_encoded(how.name or argument)}="
        return start + (start if how.explode else ",").join(parts)
    return ",".join(parts)


def _form_pairs(name: str, value: Any, how: Placement, safe: str = "") -> Iterator[tuple[str, str]]:
    """Each item is encoded before they are joined, so that a comma within one parts nothing."""
    explode = how.style in (None, "form") if how.explode is None else how.explode
    if how.style == "deepObject" and isinstance(value, dict):
        for key, inner in value.items():
            deeper = how if isinstance(inner, dict) else Placement()
            yield from _form_pairs(f"{name}[{key}]", inner, deeper, safe)
    elif how.style == "json" or not isinstance(value, dict | list):
        yield name, quote(_parts(value, how)[0], safe or ",")
    elif not explode:
        delimiter = _DELIMITERS.get(how.style or "", ",")
        items = [quote(part, safe) for part in _parts(value, how)]
        if any(delimiter in item for item in items):
            raise bad_argument(name, f"an item cannot hold {unquote(delimiter)!r}, which parts the items")
        yield name, delimiter.join(items)
    elif isinstance(value, dict):
        yield from ((key, quote(as_text(inner), safe)) for key, inner in value.items())
    else:
        yield from ((name, quote(part, safe)) for part in _parts(value, how))


def _as_query(pairs: Pairs) -> str:
    return "&".join(f"{quote(name, ',')}={value}" for name, value in pairs)


def _listed(argument: str, value: Any, how: Placement) -> str:
    """For a header, whose value nobody decodes."""
    parts = _parts(value, how)
    if isinstance(value, dict | list) and how.style != "json" and any("," in part for part in parts):
        raise bad_argument(argument, "in a header an item cannot hold ',', which parts the items")
    return ",".join(parts)


def _header_value(argument: str, text: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text):
        raise bad_argument(argument, "a header cannot hold a line break or a control character")
    return text


def _add_body(
    request: HttpRequest, call: Call, options: HttpOptions, fields: dict[str, tuple[Any, Placement]]
) -> None:
    whole = call.arguments.get(options.body) if options.body else {k: v for k, (v, _) in fields.items()}
    if whole is None or not (options.body or fields or request.method in ("POST", "PUT", "PATCH")):
        return
    if options.body and isinstance(whole, dict):
        fields = {name: (value, Placement()) for name, value in whole.items()}
    given = [(name, value, how) for name, (value, how) in fields.items() if value is not None]
    media_type = options.content_type.partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        request.body = _multipart(given)
        return
    if media_type == "application/x-www-form-urlencoded" and isinstance(whole, dict):
        text = _as_query([pair for entry in given for pair in _form_pairs(*entry)]).replace("%20", "+")
    else:
        text = _document(call, whole, media_type, options.body)
    request.body = text.encode()
    request.set_header("Content-Type", options.content_type)


def _multipart(fields: list[tuple[str, Any, Placement]]) -> MultipartWriter:
    """As OpenAPI has it: a part for each item of a list, and an object as JSON."""
    form = MultipartWriter("form-data")
    for name, value, how in fields:
        for item in value if isinstance(value, list) else [value]:
            usual = "application/json" if isinstance(item, dict | list) else "text/plain; charset=utf-8"
            part = form.append(as_text(item).encode(), {"Content-Type": how.content_type or usual})
            part.set_content_disposition("form-data", quote_fields=not name.isprintable(), name=name)
    return form


def _document(call: Call, whole: Any, media_type: str, argument: str | None) -> str:
    if JSON_LINES.search(media_type) and isinstance(whole, dict | list):
        start, rows = "\x1e" * media_type.endswith("seq"), whole if isinstance(whole, list) else [whole]
        return "".join(f"{start}{json.dumps(row, ensure_ascii=False)}\n" for row in rows)
    if media_type.endswith("json") and not JSON_LINES.search(media_type):
        return json.dumps(whole, ensure_ascii=False)
    if media_type.endswith("xml") and isinstance(whole, dict | list):
        return as_xml(call, whole, argument)
    return as_text(whole)
