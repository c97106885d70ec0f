from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from sqlalchemy import insert, select

from reach_router.core.errors import StorageError
from reach_router.storage.database import Database
from reach_router.storage.grouping import Grouping
from reach_router.storage.tables import tenants


@pytest.mark.parametrize("names", ["abc", "abb"])
def test_work_shares_a_commit_and_not_a_fault(until, names):
    database, began, go_on = Database(None), Event(), Event()
    grouping = Grouping(database)

    def add(name):
        def work(connection):
            connection.execute(insert(tenants), {"tenant": name, "revision": 0})
            return connection.get_transaction()

        return work

    with ThreadPoolExecutor(4) as pool:
        pool.submit(grouping.commit, lambda _: (began.set(), go_on.wait(60)))
        began.wait(60)
        shares = [pool.submit(grouping.commit, add(name)) for name in names]
        until(lambda: len(grouping._waiting) == 3)
        go_on.set()
    failed = [share for share in shares if isinstance(share.exception(), StorageError)]
    assert len(failed) == len(names) - len(set(names))
    assert failed or len({share.result() for share in shares}) == 1
    with database.transaction() as connection:
        assert set(connection.execute(select(tenants.c.tenant)).scalars()) == set(names)
