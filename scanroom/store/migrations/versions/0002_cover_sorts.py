"""Cover the worklist's sorts"""

from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    for index in ("name", "case_key_id", "grade_group_id", "tumour_percent_id"):
        op.drop_index(f"ix_scans_{index}", "scans")
    for column in ("name", "case_key", "grade_group", "tumour_percent"):
        op.create_index(
            f"ix_scans_by_{column}", "scans", [column, "id", "archived_at", "erased_at"]
        )
