"""Moving the cursor: take rows, send them, and record what became of each."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread
from time import thread_time

from reach_router.core.errors import StorageError
from reach_router.core.settings import Settings
from reach_router.execution.audit.shipping.cluster import SearchCluster
from reach_router.execution.audit.shipping.cursor import ROWS_AT_A_TIME, ShippingCursor
from reach_router.storage.database import Database

PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10.0
_REST = 9  # times the processor time of a batch, so that a backlog takes a tenth of a core from the calls
_CLOSE_SECONDS = 5
_PUT_OFF = "the cluster takes some audit records only later: "

logger = logging.getLogger("reach_router")


@dataclass(frozen=True)
class Shipment:
    """What became of one batch."""

    taken: int = 0
    stored: int = 0
    deferral: str | None = None  # why some must come again


class Shipper:
    """Ships batches to the cluster that one version of the settings names."""

    def __init__(self, database: Database, settings: Settings, folder: Path) -> None:
        self.settings, self._folder = settings, folder
        self.cursor = ShippingCursor(database, settings.audit.shipping)
        self.cursor.retry_refused()  # the mapping may have been mended since
        self._cluster: SearchCluster | None = None

    def ship(self) -> Shipment | None:
        """One batch, or `None` while another process has it. Raises in an outage, and the rows then wait."""
        rows = self.cursor.take()
        if not rows:
            return None if rows is None else Shipment()
        try:
            rejections = self._connected().send(rows, self.cursor.continued_by(rows))
        except BaseException:
            self.close()  # what comes back may be a new cluster, without the template
            self.cursor.settle([])
            raise
        deferred = {
            position: _PUT_OFF + one.cause for position, one in rejections.items() if not one.is_final
        }
        refused = [row for row in rows if row.position in rejections and row.position not in deferred]
        for row in refused:
            cause = rejections[row.position].cause
            logger.error(
                "the audit record of %s was refused, and stays in the database: %s", row.request_id, cause
            )
        self.cursor.settle(rows, list(deferred), [row.position for row in refused])
        return Shipment(len(rows), len(rows) - len(rejections), next(iter(deferred.values()), None))

    def close(self) -> None:
        if self._cluster:
            self._cluster.close()
            self._cluster = None

    def _connected(self) -> SearchCluster:
        if self._cluster is None:
            self._cluster = SearchCluster(self.settings, self._folder)
            if not self._cluster.install_template():
                logger.warning("the index template may not be installed by Reach: see `reach audit template`")
        return self._cluster


class ContinuousShipping:
    """A thread that ships while the settings name a cluster. No call waits for it."""

    def __init__(
        self, database: Callable[[], Database], settings: Callable[[], Settings], folder: Path
    ) -> None:
        self._database, self._settings, self._folder = database, settings, folder
        self._shipper: Shipper | None = None
        self._stopping = Event()
        self._thread = Thread(target=self.run, name="reach-shipping", daemon=True)
        self._trouble: str | None = None
        self._refused = 0

    @property
    def problems(self) -> list[str]:
        lasting = f"{self._refused} audit records were refused by the cluster; the log says why"
        return [*filter(None, [self._trouble]), *([lasting] if self._refused else [])]

    def waiting(self) -> float:
        """How many records are yet to be shipped."""
        try:
            return shipper.cursor.waiting() if (shipper := self._shipper) else 0
        except StorageError:
            return float("nan")

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """After a last batch, if the cluster is quick."""
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_CLOSE_SECONDS)

    def run(self) -> None:
        pause, is_last = PAUSE_SECONDS, False
        while not is_last:
            is_last, started = self._stopping.is_set(), thread_time()
            shipment = self._round()
            if self._trouble and not shipment.stored:
                pause = min(max(2 * pause, PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
            elif self._trouble or shipment.taken < ROWS_AT_A_TIME:
                pause = PAUSE_SECONDS
            else:
                pause = _REST * (thread_time() - started)
            self._stopping.wait(pause)
        if self._shipper:
            self._shipper.close()

    def _round(self) -> Shipment:
        settings = self._settings()
        try:
            if self._shipper and _destination(self._shipper.settings) != _destination(settings):
                self._shipper.close()
                self._shipper, self._refused = None, 0
            if not settings.audit.shipping.url:
                self._report(None)
                return Shipment()
            self._shipper = self._shipper or Shipper(self._database(), settings, self._folder)
            shipment = self._shipper.ship()
            self._refused = self._shipper.cursor.refused()
        except Exception as error:  # the thread must live
            self._report(str(error) if isinstance(error, StorageError) else f"shipping failed: {error!r}")
            return Shipment()
        if shipment:
            self._report(shipment.deferral)
        return shipment or Shipment()

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            logger.warning("%s", trouble or "the audit trail is shipped again")


def _destination(settings: Settings) -> object:
    return settings.audit.shipping, settings.credentials
