"""uvicorn's quick HTTP parser, which by itself would keep headers of any size, from anyone."""

from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from reach_router.core.decision import new_request_id
from reach_router.interfaces.server.replies import Refusal

_HEAD_BYTES = 65_536


class Protocol(HttpToolsProtocol):
    """The parser reports a header only once it is whole, so what it still holds is counted apart."""

    _unparsed: int | None = None  # of a head that has not ended, beyond the read that began it
    _parsed = 0

    def data_received(self, data: bytes) -> None:
        if self._unparsed is not None:
            self._unparsed += len(data)
        super().data_received(data)
        if (self._unparsed or 0) > _HEAD_BYTES and not self.transport.is_closing():
            self._refuse(_too_large())

    def on_message_begin(self) -> None:
        self._unparsed = self._parsed = 0
        super().on_message_begin()

    def on_url(self, url: bytes) -> None:
        self._count(len(url))
        super().on_url(url)

    def on_header(self, name: bytes, value: bytes) -> None:
        self._count(len(name) + len(value) + len(": \r\n"))
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._unparsed = None
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        invalid = Refusal("invalid_request", "the request is not valid HTTP", status=400)
        self._refuse(_too_large() if self._parsed > _HEAD_BYTES else invalid)

    def _count(self, size: int) -> None:
        self._parsed += size
        if self._parsed > _HEAD_BYTES:
            raise _too_large()  # which stops the parser, and so leads to `send_400_response`

    def _refuse(self, refusal: Refusal) -> None:
        body = refusal.body(new_request_id())
        head = (
            f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()


def _too_large() -> Refusal:
    return Refusal("too_large", f"the headers are larger than the limit of {_HEAD_BYTES:,} bytes", status=431)
