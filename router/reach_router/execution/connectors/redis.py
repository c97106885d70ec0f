"""One Redis command of a fixed list, or an entry published to a stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from pydantic import Field, PositiveInt

from reach_router.execution.connectors.base import Call, Connector, Options, bad_argument, missing_extra
from reach_router.execution.connectors.placeholders import (
    as_text,
    expand,
    fill,
    given_words,
    is_complete,
    names_in,
)
from reach_router.execution.connectors.streams import structured
from reach_router.execution.failure import CallFailed

if TYPE_CHECKING:
    from redis.asyncio import ConnectionPool

# None of these blocks, runs a script, walks all keys or administers the server.
READS = frozenset(
    """EXISTS GET HEXISTS HGET HGETALL HKEYS HLEN HMGET HVALS LINDEX LLEN LRANGE MGET SCARD SISMEMBER SMEMBERS
    STRLEN TTL TYPE XLEN XRANGE XREVRANGE ZCARD ZCOUNT ZRANGE ZRANK ZREVRANGE ZREVRANK ZSCORE""".split()  # noqa: SIM905
)
WRITES = frozenset(
    """APPEND DECR DECRBY DEL EXPIRE GETDEL HDEL HINCRBY HSET INCR INCRBY LPOP LPUSH LREM LTRIM PERSIST
    PUBLISH RPOP RPUSH SADD SET SETEX SETNX SREM XADD XDEL ZADD ZINCRBY ZREM""".split()  # noqa: SIM905
)


class _RedisOptions(Options):
    url: str
    command: str | list[str | list[str]] = ""
    args: tuple[str | list[str], ...] = ()
    stream: str | None = None
    max_length: PositiveInt | None = Field(default=None, alias="maxLength")


class RedisConnector(Connector):
    """`type: redis`: sends one command."""

    def __init__(self) -> None:
        self._pools: dict[tuple[str, str | None, str | None], ConnectionPool] = {}

    async def send(self, call: Call) -> Any:
        if not self._pools and not find_spec("redis"):
            raise missing_extra("Redis", "redis")
        from redis import exceptions

        options = call.options(_RedisOptions)
        words = _words(call, options)
        try:
            with call.connecting():
                pool = await self._pool(call, options.url)
                connection = await pool.get_connection()  # type: ignore[no-untyped-call]
            # On the bare connection, since the client would repeat a command whose reply was lost.
            try:
                with _cut_off(connection, call):
                    await connection.send_command(*words)
                    return _shaped(words[0], await connection.read_response())
            finally:
                await pool.release(connection)
        except exceptions.AuthenticationError:
            raise CallFailed(
                "protocol", f"Redis rejected the password of {call.tool.id}", refused=True
            ) from None
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            raise CallFailed("network", f"{call.tool.id} has no connection", detail=str(error)) from None
        except exceptions.ResponseError as error:
            raise CallFailed("business", f"Redis refused {call.tool.id}", detail=str(error)) from None

    async def close(self) -> None:
        for pool in self._pools.values():
            await pool.disconnect()

    async def _pool(self, call: Call, url: str) -> "ConnectionPool":
        from redis.asyncio import ConnectionPool

        parts = urlsplit(url)
        if parts.scheme not in ("redis", "rediss") or not parts.hostname:
            raise call.misconfigured("its url must be like redis://host:6379/0")
        if parts.password:
            call.vault.hide(unquote(parts.password))
        secret = await call.secret(url)
        username, password = (secret.credential.username, secret.value) if secret else (None, None)
        if (url, username, password) not in self._pools:
            self._pools[url, username, password] = ConnectionPool.from_url(
                url, username=username, password=password, decode_responses=True, encoding_errors="replace"
            )
        return self._pools[url, username, password]


def _words(call: Call, options: _RedisOptions) -> list[str]:
    written = options.command.split() if isinstance(options.command, str) else options.command
    if bool(written) == bool(options.stream):
        raise call.misconfigured("it needs either `command` or `stream`")
    name = "XADD" if options.stream else str(written[0]).upper()
    if name not in READS | WRITES:
        raise call.misconfigured(f"{name} is not among the Redis commands that a tool may send")
    if name in WRITES and not call.tool.writes:
        raise call.misconfigured(f"a `read` tool cannot send {name}")
    if options.stream:
        trim = ["MAXLEN", "~", str(options.max_length)] if options.max_length else []
        fields = [as_text(part) for pair in call.arguments.items() for part in pair]
        return [name, fill(call, options.stream), *trim, "*", *fields]
    templates = [*written[1:], *options.args]
    for word in templates:
        # Were it left out, the next word would take its place: a value as the key.
        if isinstance(word, str) and not is_complete(call, word):
            raise bad_argument(", ".join(names_in(call, word)), "it is required")
    return [name, *(as_text(value) for word in given_words(call, templates) for value in expand(call, word))]


@contextmanager
def _cut_off(connection: Any, call: Call) -> Iterator[None]:
    """The driver has no limit on a reply, so the bytes are counted as they reach its reader."""
    reader, received = connection._reader, 0
    feed = reader.feed_data

    def count(data: bytes) -> None:
        nonlocal received
        received += len(data)
        if received > call.max_bytes:
            reader.set_exception(call.too_large())
        else:
            feed(data)

    reader.feed_data = count
    try:
        yield
    finally:
        del reader.feed_data


def _shaped(command: str, reply: Any) -> Any:
    """As objects, so that masks and `result.fields` can reach the fields."""
    if command == "HGETALL":
        return _paired(reply)
    if command in ("XRANGE", "XREVRANGE"):
        return [{"id": entry, "fields": _paired(fields)} for entry, fields in reply]
    return _parsed(reply)


def _paired(items: list[str]) -> dict[str, Any]:
    return dict(zip(items[::2], map(_parsed, items[1::2]), strict=True))


def _parsed(value: Any) -> Any:
    if isinstance(value, list):
        return [_parsed(item) for item in value]
    return structured(value) if isinstance(value, str) else value
