"""uvicorn's quick HTTP parser, which by itself would keep headers of any size, from anyone."""

from http import HTTPStatus

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from reach_router.core.decision import new_request_id
from reach_router.interfaces.server.replies import Refusal

_HEAD_BYTES = 65_536


class Protocol(HttpToolsProtocol):
    _head_bytes: int | None = None  # of a head that has not ended, beyond the read that began it

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > _HEAD_BYTES and not self.transport.is_closing():
            cause = f"the headers are larger than the limit of {_HEAD_BYTES:,} bytes"
            self._refuse(Refusal("too_large", cause, status=431))

    def on_message_begin(self) -> None:
        self._head_bytes = 0
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(Refusal("invalid_request", "the request is not valid HTTP", status=400))

    def _refuse(self, refusal: Refusal) -> None:
        body = refusal.body(new_request_id())
        head = (
            f"HTTP/1.1 {refusal.status} {HTTPStatus(refusal.status).phrase}\r\n"
            f"content-type: application/json\r\ncontent-length: {len(body)}\r\nconnection: close\r\n\r\n"
        )
        self.transport.write(head.encode() + body)
        self.transport.close()
