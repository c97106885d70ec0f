"""Placing a call's arguments in an HTTP request, in OpenAPI's styles."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlencode

from aiohttp import MultipartWriter
from pydantic import Field
from yarl import URL

from reach_router.execution.connectors.base import Call, Options, bad_argument
from reach_router.execution.connectors.placeholders import PLACEHOLDER, as_text, fill, is_complete, names_in

Pairs = list[tuple[str, str]]

_URL = re.compile(r"(https?://[^/?#]+)([^?#]*)\??([^#]*)", re.IGNORECASE)
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_URL_SYNTAX = "/%:@!$&'()*+,;=?"


class Placement(Options):
    place: Literal["path", "query", "header", "cookie", "body"] | None = Field(default=None, alias="in")
    name: str | None = None
    style: Literal[
        "simple", "label", "matrix", "form", "spaceDelimited", "pipeDelimited", "deepObject", "json", None
    ] = None
    explode: bool | None = None


class KeyPlacement(Options):
    place: Literal["header", "query", "cookie"] | None = Field(default=None, alias="in")
    name: str | None = None
    scheme: str | None = None


class HttpOptions(Options):
    url: str
    method: str | None = Field(default=None, pattern=r"^[A-Za-z]+$")
    send: dict[str, Placement] = Field(default_factory=dict)
    headers: dict[str, str] = Field(default_factory=dict)
    body: str | None = None
    content_type: str = Field(default="application/json", alias="contentType")
    credentials: dict[str, KeyPlacement] = Field(default_factory=dict)


@dataclass
class Request:
    method: str
    location: str  # percent-encoded, with the query that the execution itself writes
    query: Pairs = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    body: bytes | MultipartWriter | None = None

    @property
    def url(self) -> URL:
        query = urlencode(self.query, quote_via=quote, safe=",")
        joint = "&" if "?" in self.location else "?"
        return URL(self.location + joint * bool(query) + query, encoded=True)

    def set_header(self, name: str, value: str) -> None:
        self.headers = {key: old for key, old in self.headers.items() if key.lower() != name.lower()}
        self.headers[name] = value


def build_request(call: Call, options: HttpOptions) -> Request:
    method = (options.method or ("POST" if call.tool.writes else "GET")).upper()
    request = Request(method, _location(call, options))
    templates = [options.url, *options.headers.values()]
    placed = {options.body, *(name for template in templates for name in names_in(call, template))}
    fields: dict[str, tuple[Any, Placement]] = {}
    # Exploded objects and undeclared arguments must not pose as what the execution or policy has fixed.
    owners = dict.fromkeys(dict(parse_qsl(request.location.partition("?")[2], keep_blank_values=True)), "")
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
            request.set_header(name, _header_value(argument, ",".join(_parts(value, how))))
        elif place == "cookie":
            request.cookies[name] = ",".join(_parts(value, how))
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


def _form_pairs(name: str, value: Any, how: Placement) -> Iterator[tuple[str, str]]:
    explode = how.style in (None, "form") if how.explode is None else how.explode
    if how.style == "deepObject" and isinstance(value, dict):
        for key, inner in value.items():
            deeper = how if isinstance(inner, dict) else Placement()
            yield from _form_pairs(f"{name}[{key}]", inner, deeper)
    elif how.style == "json" or not explode:
        yield name, _DELIMITERS.get(how.style or "", ",").join(_parts(value, how))
    elif isinstance(value, dict):
        yield from ((key, as_text(inner)) for key, inner in value.items())
    else:
        yield from ((name, part) for part in _parts(value, how))


def _header_value(argument: str, text: str) -> str:
    if re.search(r"[\x00-\x08\x0a-\x1f\x7f]", text):
        raise bad_argument(argument, "a header cannot hold a line break or a control character")
    return text


def _add_body(
    request: Request, call: Call, options: HttpOptions, fields: dict[str, tuple[Any, Placement]]
) -> None:
    whole = call.arguments.get(options.body) if options.body else {k: v for k, (v, _) in fields.items()}
    if whole is None or not (options.body or fields or request.method in ("POST", "PUT", "PATCH")):
        return
    if options.body and isinstance(whole, dict):
        fields = {name: (value, Placement()) for name, value in whole.items()}
    given = [(name, value, how) for name, (value, how) in fields.items() if value is not None]
    media_type = options.content_type.partition(";")[0].strip().lower()
    if media_type == "multipart/form-data":
        request.body = MultipartWriter("form-data")
        for name, value, _ in given:
            for item in value if isinstance(value, list) else [value]:
                request.body.append(as_text(item)).set_content_disposition("form-data", name=name)
        return
    if media_type == "application/x-www-form-urlencoded" and isinstance(whole, dict):
        text = urlencode([pair for entry in given for pair in _form_pairs(*entry)])
    else:
        text = json.dumps(whole, ensure_ascii=False) if media_type.endswith("json") else as_text(whole)
    request.body = text.encode()
    request.set_header("Content-Type", options.content_type)
