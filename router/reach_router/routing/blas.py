"""Keeping NumPy's matrix products on one thread while any request is being routed.

A request's products are tiny, yet each wakes threads that then spin on every other core. The number of
threads also changes a product's last digits, and with them a confidence.
"""

from functools import cache
from threading import Lock

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController


class _OneThread:
    """The setting is the whole process's, so the last request to end gives it back."""

    def __init__(self) -> None:
        self._requests = 0
        self._before: list[tuple[LibController, int]] = []
        self._lock = Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._requests:
                # Not `limit()`, which would add a tenth to the time of a rule's hit.
                self._before = [(one, one.get_num_threads()) for one in _libraries().lib_controllers]
                for library, _ in self._before:
                    _set(library, 1)
            self._requests += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._requests -= 1
            if not self._requests:
                for library, threads in self._before:
                    _set(library, threads)


def _set(library: LibController, threads: int) -> None:
    library.set_num_threads(threads)
    # Otherwise threadpoolctl ignores every other thread's setting, for as long as this one lives.
    OpenBLASController.clear_controlling_thread()


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


one_thread = _OneThread()
