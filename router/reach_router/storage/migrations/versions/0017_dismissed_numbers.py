"""A wording now keeps the marks within its numbers, so what was dismissed gets its new digest too."""

import re
from hashlib import blake2b

import sqlalchemy as sa
from alembic import op

from reach_router.language.text import fold

revision = "0017"
down_revision = "0016"

_BEFORE = r"\w"
_AFTER = r"\w|(?<=\d)\W+(?=\d)|(?<![a-z0-9])[-.](?=\d)|[$€£¥%<>=+]"


def upgrade() -> None:
    connection = op.get_bind()
    known = {(row.tenant, row.wording) for row in connection.exec_driver_sql("SELECT * FROM dismissals")}
    if not known:
        return
    asked = connection.exec_driver_sql(
        "SELECT tenant, text FROM audit UNION SELECT tenant, text FROM feedback"
    )
    wanted = {
        (tenant, _digest(text, _AFTER))
        for tenant, text in asked
        if text and (tenant, _digest(text, _BEFORE)) in known
    }
    for tenant, wording in wanted - known:
        adding = sa.text("INSERT INTO dismissals (tenant, wording) VALUES (:tenant, :wording)")
        connection.execute(adding, {"tenant": tenant, "wording": wording})


def _digest(text: str, kept: str) -> str:
    wording = "".join(re.findall(kept, fold(text))) or text
    return blake2b(ascii((wording,)).encode(), digest_size=16).hexdigest()
