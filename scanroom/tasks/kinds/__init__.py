"""One module per kind of job, named as the kind. Each is a `Kind`."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, cast

from sqlalchemy.orm import Session

from scanroom.config.settings import Settings
from scanroom.store.database import Database
from scanroom.store.ledger import Claim
from scanroom.store.tables.jobs import Job


@dataclass(frozen=True)
class Work:
    """What one attempt at a stage has to work with."""

    settings: Settings
    database: Database
    claim: Claim
    out: Path
    """An empty folder of this attempt's own, for all that it writes."""
    progress: Callable[[float], None]
    """Takes the fraction done. It raises once the job has been taken away."""

    def folder_of(self, stage: str) -> Path:
        """What an earlier stage wrote."""
        return self.settings.artifacts / self.claim.folders[stage]


class Kind(Protocol):
    def run(self, work: Work) -> dict[str, Any]:
        """Do the stage `work.claim.stage`. A ScanroomError fails the job with its message."""

    def record(self, session: Session, job: Job, outcome: dict[str, Any]) -> None:
        """Store what the last stage returned, in the transaction that ends the job."""


class FileMissing(Exception):
    """The scan's file is not where the store says it is."""


def kind_named(name: str) -> Kind:
    return cast(Kind, importlib.import_module(f"{__name__}.{name}"))
