import json
import sys
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from sqlalchemy import insert

from reach_router.catalog.project import read_project
from reach_router.execution.audit.shipping.shipper import Shipper
from reach_router.interfaces.cli.main import main
from reach_router.storage.database import Database
from reach_router.storage.tables import audit


class Site:
    """A project whose trail is shipped to `url`."""

    def __init__(self, folder, url, monkeypatch, capsys):
        self.folder, self.monkeypatch, self.capsys = folder, monkeypatch, capsys
        self.settings = {"audit": {"shipping": {"url": url}}}
        self.configure()

    def configure(self, **settings):
        self.settings |= settings
        (self.folder / "reach.yaml").write_text(json.dumps(self.settings))
        self.database = Database.of_project(self.folder)

    def add(self, count=1, connection=None, **columns):
        """Records of a minute ago. Gives their request ids."""
        row = {"agent": "a", "tenant": "t", "roles": [], "action": "call", "outcome": "ok", "tool": "x"}
        row |= {"created_at": datetime.now(UTC) - timedelta(minutes=1)} | columns
        rows = [{"request_id": uuid4().hex} | row for _ in range(count)]
        if connection:
            connection.execute(insert(audit), rows)
        else:
            with self.database.transaction() as connection:
                connection.execute(insert(audit), rows)
        return [row["request_id"] for row in rows]

    def shipper(self):
        """As another process would have."""
        return Shipper(Database.of_project(self.folder), read_project(self.folder).settings, self.folder)

    def reach(self, *words):
        self.monkeypatch.setattr(
            sys, "argv", ["reach", "audit", *words, "--project", str(self.folder), "--json"]
        )
        with pytest.raises(SystemExit) as ended:
            main()
        return (ended.value.code, *self.capsys.readouterr())

    def ship(self, *options):
        status, out, _ = self.reach("ship", *options)
        return (status, *json.loads(out).values())


@pytest.fixture
def site_of(shop_folder, monkeypatch, capsys):
    monkeypatch.setattr("reach_router.execution.audit.shipping.shipper.PAUSE_SECONDS", 0.01)
    return lambda url: Site(shop_folder, url, monkeypatch, capsys)
