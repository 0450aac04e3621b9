"""What imported manifests say about slides, kept for those that have yet to arrive."""

from sqlalchemy.orm import Mapped, mapped_column

from scanroom.config import Specimen
from scanroom.store.tables.base import Base


class ManifestEntry(Base):
    __tablename__ = "manifest_entries"

    key: Mapped[str] = mapped_column(primary_key=True)
    """The caseless file name, with or without its extension as the manifest gave it."""
    slide: Mapped[str]
    case_name: Mapped[str]
    case_key: Mapped[str] = mapped_column(index=True)
    block: Mapped[str | None]
    specimen: Mapped[Specimen | None]
    fallback_mpp: Mapped[float | None]
