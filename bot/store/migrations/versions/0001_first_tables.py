"""The first tables, and the triggers that keep the audit log append-only."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(type_: type[sa.types.TypeEngine], *names: str) -> list[sa.Column]:  # type: ignore[type-arg]
    return [sa.Column(name, type_, nullable=False) for name in names]


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "audit",
        sa.Column("seq", serial, primary_key=True, autoincrement=False),
        *_required(sa.Text, "time", "event", "actor", "cluster", "channel", "object", "scopes", "details"),
        *_required(sa.Boolean, "keyed"),
        *_required(sa.Text, "hash"),
    )
    op.create_table(
        "audit_head",
        sa.Column("seq", serial, primary_key=True, autoincrement=False),
        *_required(sa.Boolean, "keyed"),
        *_required(sa.Text, "hash", "seal"),
    )
    op.create_table(
        "plans",
        sa.Column("id", sa.Text, primary_key=True),
        *_required(sa.Text, "state", "body"),
        *_required(sa.Double, "updated"),
        sa.Column("recheck", sa.Double),
    )
    op.create_table(
        "messages",
        sa.Column("id", serial, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        *_required(sa.Text, "channel", "thread", "parent", "ts", "card", "meanings"),
        *_required(sa.Integer, "version", "tries"),
        sa.Column("due", sa.Double),
        *_required(sa.Double, "claimed", "updated"),
    )
    for table, key, texts, time in (
        ("subscriptions", "id", ("body", "memory"), "last_run"),
        ("snoozes", "id", ("body",), "until"),
        ("leases", "name", ("holder",), "until"),
    ):
        op.create_table(
            table, sa.Column(key, sa.Text, primary_key=True), *_required(sa.Text, *texts), *_required(sa.Double, time)
        )
    for table, column in (
        ("audit", "time"),
        ("plans", "state"),
        ("plans", "updated"),
        ("plans", "recheck"),
        ("messages", "due"),
    ):
        op.create_index(f"ix_{table}_{column}", table, [column])

    refusal = "'the audit log is append-only'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            f"CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_append_only BEFORE UPDATE OR DELETE OR "
            "TRUNCATE ON audit EXECUTE FUNCTION audit_refuse()"
        )
