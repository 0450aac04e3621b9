"""The three stages, qc -> grade -> report, as plain functions over folders.

The queue's workers, `scanroom process` and `scanroom.process` all call these.
"""

from scanroom.pipeline.api import process
from scanroom.pipeline.request import Request
from scanroom.pipeline.stages import run_grade, run_qc, run_report, run_stages

__all__ = ["Request", "process", "run_grade", "run_qc", "run_report", "run_stages"]
