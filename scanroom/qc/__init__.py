"""Quality control: where the tissue is, which of it can be relied on, and what to do about it."""

from scanroom.qc.assessment import assess
from scanroom.qc.modality import Modality
from scanroom.qc.result import QcResult
from scanroom.qc.verdict import Verdict

__all__ = ["Modality", "QcResult", "Verdict", "assess"]
