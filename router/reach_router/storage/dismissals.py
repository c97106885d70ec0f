"""The requests that a curator has put aside, each known by a digest of its wording."""

from sqlalchemy import delete, select

from reach_router.storage.database import Database, insert_if_absent
from reach_router.storage.tables import dismissals


def of(database: Database, tenant: str) -> set[str]:
    with database.transaction() as connection:
        return set(connection.scalars(select(dismissals.c.wording).where(dismissals.c.tenant == tenant)))


def add(database: Database, tenant: str, wording: str) -> None:
    with database.transaction() as connection:
        insert_if_absent(connection, dismissals, {"tenant": tenant, "wording": wording})


def remove(database: Database, tenant: str, wording: str) -> None:
    with database.transaction() as connection:
        connection.execute(delete(dismissals).filter_by(tenant=tenant, wording=wording))
