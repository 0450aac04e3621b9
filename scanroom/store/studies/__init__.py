"""Reader studies in the database.

`drafts`     the protocol, slides and people of a study that has not started
`lifecycle`  start, withdrawal, close, and what erasing a slide does to a study
`protocol`   the design in words, and what stands in the way of starting
`schedule`   which slide is open to whom: phase order, dates and washout
`reading`    what a reader does: open, time, answer, amend
`reference`  imported grades, the consensus and adjudication
`blinding`   what the rest of the dashboard must hide from a reader
`results`    the reads as the analysis takes them
`exports`    the tables that leave Scanroom
`report`     the PDF and the workbook
`simulated`  the demo's study
"""

from scanroom.store.studies.lifecycle import release_scan

__all__ = ["release_scan"]
