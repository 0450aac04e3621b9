"""First tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
    )
    with op.batch_alter_table("audit", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_audit_action_id"), ["action", "id"], unique=False)
        batch_op.create_index(batch_op.f("ix_audit_scan_id_id"), ["scan_id", "id"], unique=False)
        batch_op.create_index(batch_op.f("ix_audit_username_id"), ["username", "id"], unique=False)

    op.create_table(
        "heartbeats",
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("detail", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("seen_s", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("role", "name", name=op.f("pk_heartbeats")),
    )
    op.create_table(
        "label_sets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_label_sets")),
        sa.UniqueConstraint("name", name=op.f("uq_label_sets_name")),
    )
    op.create_table(
        "manifest_entries",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("slide", sa.Text(), nullable=False),
        sa.Column("case_name", sa.Text(), nullable=False),
        sa.Column("case_key", sa.Text(), nullable=False),
        sa.Column("block", sa.Text(), nullable=True),
        sa.Column("specimen", sa.String(32), nullable=True),
        sa.Column("fallback_mpp", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_manifest_entries")),
    )
    with op.batch_alter_table("manifest_entries", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_manifest_entries_case_key"), ["case_key"], unique=False
        )

    op.create_table(
        "model_comparisons",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("specimen", sa.String(32), nullable=False),
        sa.Column("candidate", sa.Text(), nullable=False),
        sa.Column("active", sa.Text(), nullable=False),
        sa.Column("left_out", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_comparisons")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("trained_on", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sa.UniqueConstraint("digest", name=op.f("uq_models_digest")),
        sa.UniqueConstraint("key", name=op.f("uq_models_key")),
    )
    op.create_table(
        "scans",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("content_id", sa.Text(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=True),
        sa.Column("size_bytes", sa.BigInteger(), nullable=False),
        sa.Column("previous_id", sa.Integer(), nullable=True),
        sa.Column("scanner", sa.Text(), nullable=False),
        sa.Column("specimen", sa.String(32), nullable=False),
        sa.Column("case_name", sa.Text(), nullable=True),
        sa.Column("block", sa.Text(), nullable=True),
        sa.Column("case_key", sa.Text(), nullable=True),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.Column("mpp", sa.Double(), nullable=True),
        sa.Column("fallback_mpp", sa.Double(), nullable=True),
        sa.Column("ignore_qc_verdict", sa.Boolean(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("urgent", sa.Boolean(), nullable=False),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("score", sa.Text(), nullable=True),
        sa.Column("grade_group", sa.Integer(), nullable=True),
        sa.Column("tumour_percent", sa.Double(), nullable=True),
        sa.Column("qc_verdict", sa.Text(), nullable=True),
        sa.Column("needs_review", sa.Boolean(), nullable=False),
        sa.Column("signed_off", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.Column("archived_at", sa.DateTime(), nullable=True),
        sa.Column("erased_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["previous_id"], ["scans.id"], name=op.f("fk_scans_previous_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_scans")),
        sa.UniqueConstraint("content_id", name=op.f("uq_scans_content_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("scans", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_scans_case_key_id"), ["case_key", "id"], unique=False)
        batch_op.create_index(batch_op.f("ix_scans_created_at"), ["created_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_scans_finished_at"), ["finished_at"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_scans_grade_group_id"), ["grade_group", "id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_scans_name"), ["name"], unique=False)
        batch_op.create_index(batch_op.f("ix_scans_previous_id"), ["previous_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_scans_qc_verdict_id"), ["qc_verdict", "id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_scans_scanner_id"), ["scanner", "id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_scans_signed_off_needs_review_id"),
            ["signed_off", "needs_review", "id"],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_scans_state_id"), ["state", "id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_scans_tumour_percent_id"), ["tumour_percent", "id"], unique=False
        )

    op.create_table(
        "sign_in_attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username_digest", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_in_attempts")),
    )
    op.create_table(
        "studies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("aim", sa.Text(), nullable=False),
        sa.Column("instructions", sa.Text(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("simulated", sa.Boolean(), nullable=False),
        sa.Column("phase_order", sa.String(32), nullable=False),
        sa.Column("washout_days", sa.Integer(), nullable=False),
        sa.Column("rule", sa.String(32), nullable=False),
        sa.Column("seed", sa.Integer(), nullable=False),
        sa.Column("earliest", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("draw", sa.Text(), nullable=True),
        sa.Column("protocol", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("started_at", sa.DateTime(), nullable=True),
        sa.Column("closed_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_studies")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("role_names", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("username", name=op.f("uq_users_username")),
    )
    op.create_table(
        "webhook_mark",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("since", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhook_mark")),
    )
    op.create_table(
        "files",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("folder_key", sa.Text(), nullable=False),
        sa.Column("path", sa.LargeBinary(), nullable=True),
        sa.Column("stamp", sa.Text(), nullable=True),
        sa.Column("gone", sa.Boolean(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_files_scan_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_files")),
    )
    with op.batch_alter_table("files", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_files_folder_key"), ["folder_key"], unique=False)
        batch_op.create_index(batch_op.f("ix_files_scan_id"), ["scan_id"], unique=False)

    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=True),
        sa.Column("params", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("stages", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("due_s", sa.Double(), nullable=False),
        sa.Column("sent_s", sa.Double(), nullable=True),
        sa.Column("claimed_s", sa.Double(), nullable=True),
        sa.Column("lease_end_s", sa.Double(), nullable=True),
        sa.Column("folders", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("checksums", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_jobs_scan_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("jobs", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_jobs_finished_at"), ["finished_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_jobs_kind"), ["kind"], unique=False)
        batch_op.create_index(
            "ix_jobs_next", ["state", sa.literal_column("priority DESC"), "id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_jobs_scan_id"), ["scan_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_jobs_state_sent_s"), ["state", "sent_s"], unique=False)

    op.create_table(
        "layers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=True),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("working_s", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_layers_owner_id")),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_layers_scan_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_layers")),
        sa.UniqueConstraint("scan_id", "owner_id", name=op.f("uq_layers_scan_id_owner_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("layers", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_layers_owner_id"), ["owner_id"], unique=False)

    op.create_table(
        "model_compared_slides",
        sa.Column("comparison_id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("signed", sa.Text(), nullable=False),
        sa.Column("candidate", sa.Text(), nullable=True),
        sa.Column("active", sa.Text(), nullable=True),
        sa.Column("candidate_reviews", sa.Boolean(), nullable=False),
        sa.Column("active_reviews", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["comparison_id"],
            ["model_comparisons.id"],
            name=op.f("fk_model_compared_slides_comparison_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"],
            ["scans.id"],
            name=op.f("fk_model_compared_slides_scan_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("comparison_id", "scan_id", name=op.f("pk_model_compared_slides")),
    )
    with op.batch_alter_table("model_compared_slides", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_model_compared_slides_scan_id"), ["scan_id"], unique=False
        )

    op.create_table(
        "model_promotions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("specimen", sa.String(32), nullable=False),
        sa.Column("model_id", sa.Integer(), nullable=True),
        sa.Column("created_by", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("rolled_back_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=op.f("fk_model_promotions_model_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_promotions")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "study_log",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("deviation", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_study_log_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study_log")),
    )
    with op.batch_alter_table("study_log", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_study_log_study_id"), ["study_id"], unique=False)

    op.create_table(
        "study_participants",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("phase_names", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("withdrawn_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["study_id"],
            ["studies.id"],
            name=op.f("fk_study_participants_study_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_study_participants_user_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study_participants")),
        sa.UniqueConstraint(
            "study_id", "user_id", name=op.f("uq_study_participants_study_id_user_id")
        ),
    )
    with op.batch_alter_table("study_participants", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_study_participants_user_id"), ["user_id"], unique=False
        )

    op.create_table(
        "study_slides",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=True),
        sa.Column("practice", sa.Boolean(), nullable=False),
        sa.Column("drawn", sa.Boolean(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("model_score", sa.Text(), nullable=True),
        sa.Column("assistance", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("overlay_png", sa.LargeBinary(), nullable=True),
        sa.Column("adjudicated_level", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_study_slides_scan_id"), ondelete="RESTRICT"
        ),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name=op.f("fk_study_slides_study_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study_slides")),
        sa.UniqueConstraint("study_id", "scan_id", name=op.f("uq_study_slides_study_id_scan_id")),
    )
    with op.batch_alter_table("study_slides", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_study_slides_scan_id"), ["scan_id"], unique=False)

    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("purpose", sa.String(32), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("used_at", sa.DateTime(), nullable=True),
        sa.Column("expires_at", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tokens_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_tokens_digest")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("tokens", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_tokens_user_id"), ["user_id"], unique=False)

    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("finished_at", sa.DateTime(), nullable=False),
        sa.Column("body", sa.Text(), nullable=True),
        sa.Column("due_s", sa.Double(), nullable=True),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("fault", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["scan_id"],
            ["scans.id"],
            name=op.f("fk_webhook_deliveries_scan_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhook_deliveries")),
        sa.UniqueConstraint(
            "scan_id", "finished_at", name=op.f("uq_webhook_deliveries_scan_id_finished_at")
        ),
    )
    with op.batch_alter_table("webhook_deliveries", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_webhook_deliveries_due_s"), ["due_s"], unique=False)

    op.create_table(
        "attempts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("committed", sa.Boolean(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("waited_s", sa.Double(), nullable=False),
        sa.Column("ran_s", sa.Double(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("fk_attempts_job_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_attempts")),
    )
    with op.batch_alter_table("attempts", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_attempts_ended_at"), ["ended_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_attempts_job_id"), ["job_id"], unique=False)

    op.create_table(
        "layer_regions",
        sa.Column("layer_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("source", sa.String(32), nullable=False),
        sa.Column("drawing_s", sa.Double(), nullable=False),
        sa.Column("rivals", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("geometry", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("attributes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("suggested", sa.Boolean(), nullable=False),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("edit_id", sa.Text(), nullable=False),
        sa.Column("edited_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["layer_id"], ["layers.id"], name=op.f("fk_layer_regions_layer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("layer_id", "key", name=op.f("pk_layer_regions")),
    )
    with op.batch_alter_table("layer_regions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_layer_regions_layer_id_revision"), ["layer_id", "revision"], unique=False
        )

    op.create_table(
        "learning_data_sets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("recipe", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("fk_learning_data_sets_job_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["owner_id"], ["users.id"], name=op.f("fk_learning_data_sets_owner_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_learning_data_sets")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("learning_data_sets", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_learning_data_sets_job_id"), ["job_id"], unique=False)

    op.create_table(
        "region_edits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("layer_id", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("geometry", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("attributes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("suggested", sa.Boolean(), nullable=False),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("edit_id", sa.Text(), nullable=False),
        sa.Column("edited_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["layer_id"], ["layers.id"], name=op.f("fk_region_edits_layer_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_region_edits")),
        sa.UniqueConstraint("layer_id", "edit_id", name=op.f("uq_region_edits_layer_id_edit_id")),
    )
    with op.batch_alter_table("region_edits", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_region_edits_layer_id_key"), ["layer_id", "key"], unique=False
        )

    op.create_table(
        "results",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("document", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("folders", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("fk_results_job_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_results_scan_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_results")),
        sa.UniqueConstraint("job_id", name=op.f("uq_results_job_id")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("results", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_results_created_at"), ["created_at"], unique=False)
        batch_op.create_index(batch_op.f("ix_results_scan_id"), ["scan_id"], unique=False)

    op.create_table(
        "study_reads",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("phase", sa.String(32), nullable=False),
        sa.Column("token", sa.Text(), nullable=True),
        sa.Column("alias", sa.Text(), nullable=True),
        sa.Column("position", sa.Integer(), nullable=True),
        sa.Column("early", sa.Boolean(), nullable=False),
        sa.Column("washout_days", sa.Double(), nullable=True),
        sa.Column("opened_at", sa.DateTime(), nullable=True),
        sa.Column("last_seen_at", sa.DateTime(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("first_answer", sa.Text(), nullable=True),
        sa.Column("answered_at", sa.DateTime(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("typed", sa.Boolean(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["participant_id"],
            ["study_participants.id"],
            name=op.f("fk_study_reads_participant_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["slide_id"],
            ["study_slides.id"],
            name=op.f("fk_study_reads_slide_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_study_reads")),
        sa.UniqueConstraint(
            "participant_id",
            "phase",
            "slide_id",
            name=op.f("uq_study_reads_participant_id_phase_slide_id"),
        ),
        sa.UniqueConstraint("token", name=op.f("uq_study_reads_token")),
    )
    with op.batch_alter_table("study_reads", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_study_reads_slide_id"), ["slide_id"], unique=False)

    op.create_table(
        "learning_sets",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("data_set_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("classes", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("validation", sa.Boolean(), nullable=False),
        sa.Column("time_unit", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["data_set_id"],
            ["learning_data_sets.id"],
            name=op.f("fk_learning_sets_data_set_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(["owner_id"], ["users.id"], name=op.f("fk_learning_sets_owner_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_learning_sets")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("learning_sets", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_learning_sets_data_set_id"), ["data_set_id"], unique=False
        )

    op.create_table(
        "learning_slides",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("data_set_id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("validation", sa.Boolean(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("superpixels", sa.Integer(), nullable=True),
        sa.Column("area_mm2", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["data_set_id"],
            ["learning_data_sets.id"],
            name=op.f("fk_learning_slides_data_set_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name=op.f("fk_learning_slides_job_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_learning_slides_scan_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_learning_slides")),
        sa.UniqueConstraint(
            "data_set_id", "scan_id", name=op.f("uq_learning_slides_data_set_id_scan_id")
        ),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("learning_slides", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_learning_slides_data_set_id"), ["data_set_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_learning_slides_job_id"), ["job_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_learning_slides_scan_id"), ["scan_id"], unique=False)

    op.create_table(
        "overrides",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name=op.f("fk_overrides_result_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_overrides_scan_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_overrides_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_overrides")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("overrides", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_overrides_result_id"), ["result_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_overrides_scan_id"), ["scan_id"], unique=False)

    op.create_table(
        "qc_figures",
        sa.Column("scan_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("result_id", sa.Integer(), nullable=False),
        sa.Column("scanner", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("usable_percent", sa.Double(), nullable=False),
        sa.Column("focus", sa.Double(), nullable=True),
        sa.Column("contrast_od", sa.Double(), nullable=True),
        sa.Column("stain_od", sa.Double(), nullable=True),
        sa.Column("red", sa.Double(), nullable=False),
        sa.Column("green", sa.Double(), nullable=False),
        sa.Column("blue", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name=op.f("fk_qc_figures_result_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_qc_figures_scan_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("scan_id", name=op.f("pk_qc_figures")),
    )
    with op.batch_alter_table("qc_figures", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_qc_figures_result_id"), ["result_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_qc_figures_scanner_scan_id"), ["scanner", "scan_id"], unique=False
        )

    op.create_table(
        "sign_offs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("result_id", sa.Integer(), nullable=True),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.Column("score", sa.Text(), nullable=False),
        sa.Column("grade_group", sa.Integer(), nullable=True),
        sa.Column("minor_pattern", sa.Integer(), nullable=True),
        sa.Column("tumour_percent", sa.Double(), nullable=True),
        sa.Column("pattern4_percent", sa.Double(), nullable=True),
        sa.Column("pattern5_percent", sa.Double(), nullable=True),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("week", sa.Date(), nullable=False),
        sa.Column("synthetic", sa.Boolean(), nullable=False),
        sa.Column("scanner", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("model_score", sa.Text(), nullable=True),
        sa.Column("model_grade_group", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["result_id"], ["results.id"], name=op.f("fk_sign_offs_result_id"), ondelete="SET NULL"
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"], ["scans.id"], name=op.f("fk_sign_offs_scan_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_sign_offs_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_sign_offs")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("sign_offs", schema=None) as batch_op:
        batch_op.create_index(
            "ix_sign_offs_agreement",
            [
                "current",
                "week",
                "scanner",
                "model",
                "synthetic",
                "model_grade_group",
                "grade_group",
                "scan_id",
            ],
            unique=False,
        )
        batch_op.create_index(batch_op.f("ix_sign_offs_result_id"), ["result_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_sign_offs_scan_id_current"), ["scan_id", "current"], unique=False
        )

    op.create_table(
        "study_events",
        sa.Column("read_id", sa.Integer(), nullable=False),
        sa.Column("tab", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("received_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["read_id"],
            ["study_reads.id"],
            name=op.f("fk_study_events_read_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("read_id", "tab", "number", name=op.f("pk_study_events")),
    )
    op.create_table(
        "learning_examples",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("set_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Integer(), nullable=False),
        sa.Column("cell", sa.Integer(), nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.Column("author_id", sa.Integer(), nullable=False),
        sa.Column("outline", sa.LargeBinary(), nullable=False),
        sa.Column("features", sa.LargeBinary(), nullable=False),
        sa.Column("turned", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["author_id"], ["users.id"], name=op.f("fk_learning_examples_author_id")
        ),
        sa.ForeignKeyConstraint(
            ["set_id"],
            ["learning_sets.id"],
            name=op.f("fk_learning_examples_set_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["slide_id"],
            ["learning_slides.id"],
            name=op.f("fk_learning_examples_slide_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_learning_examples")),
        sa.UniqueConstraint(
            "set_id", "slide_id", "cell", name=op.f("uq_learning_examples_set_id_slide_id_cell")
        ),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("learning_examples", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_learning_examples_set_id"), ["set_id"], unique=False)
        batch_op.create_index(
            batch_op.f("ix_learning_examples_slide_id"), ["slide_id"], unique=False
        )

    op.create_table(
        "learning_follow_ups",
        sa.Column("set_id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("patient", sa.Integer(), nullable=False),
        sa.Column("time", sa.Double(), nullable=True),
        sa.Column("event", sa.Boolean(), nullable=True),
        sa.Column("annotated_percent", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["scan_id"],
            ["scans.id"],
            name=op.f("fk_learning_follow_ups_scan_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["set_id"],
            ["learning_sets.id"],
            name=op.f("fk_learning_follow_ups_set_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("set_id", "scan_id", name=op.f("pk_learning_follow_ups")),
    )
    with op.batch_alter_table("learning_follow_ups", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_learning_follow_ups_scan_id"), ["scan_id"], unique=False
        )
        batch_op.create_index(batch_op.f("ix_learning_follow_ups_set_id"), ["set_id"], unique=False)

    op.create_table(
        "learning_rounds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("set_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("labels", sa.Integer(), nullable=False),
        sa.Column("weights", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        sa.ForeignKeyConstraint(
            ["set_id"],
            ["learning_sets.id"],
            name=op.f("fk_learning_rounds_set_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_learning_rounds")),
        sa.UniqueConstraint("set_id", "number", name=op.f("uq_learning_rounds_set_id_number")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("learning_rounds", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_learning_rounds_set_id"), ["set_id"], unique=False)

    op.create_table(
        "learning_attachments",
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("folder_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["round_id"],
            ["learning_rounds.id"],
            name=op.f("fk_learning_attachments_round_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("round_id", "folder_key", name=op.f("pk_learning_attachments")),
    )
    with op.batch_alter_table("learning_attachments", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_learning_attachments_round_id"), ["round_id"], unique=False
        )

    op.create_table(
        "learning_measurements",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("scan_id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=True),
        sa.Column("class_mm2", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("cell_px", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["job_id"],
            ["jobs.id"],
            name=op.f("fk_learning_measurements_job_id"),
            ondelete="SET NULL",
        ),
        sa.ForeignKeyConstraint(
            ["round_id"],
            ["learning_rounds.id"],
            name=op.f("fk_learning_measurements_round_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["scan_id"],
            ["scans.id"],
            name=op.f("fk_learning_measurements_scan_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_learning_measurements")),
        sa.UniqueConstraint(
            "round_id", "scan_id", name=op.f("uq_learning_measurements_round_id_scan_id")
        ),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("learning_measurements", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_learning_measurements_job_id"), ["job_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_learning_measurements_round_id"), ["round_id"], unique=False
        )
        batch_op.create_index(
            batch_op.f("ix_learning_measurements_scan_id"), ["scan_id"], unique=False
        )

    op.create_table(
        "learning_opinions",
        sa.Column("example_id", sa.Integer(), nullable=False),
        sa.Column("reviewer_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["example_id"],
            ["learning_examples.id"],
            name=op.f("fk_learning_opinions_example_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["reviewer_id"], ["users.id"], name=op.f("fk_learning_opinions_reviewer_id")
        ),
        sa.PrimaryKeyConstraint("example_id", "reviewer_id", name=op.f("pk_learning_opinions")),
    )
    with op.batch_alter_table("learning_opinions", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_learning_opinions_example_id"), ["example_id"], unique=False
        )
