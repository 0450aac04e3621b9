"""Active learning. Every file that it keeps is a job's artifact.

`jobs`          queues its jobs, and finds and removes their files
`data_sets`     slides, and their preparation
`examples`      training and validation sets, and their labels
`reviews`       colleagues' opinions of those labels
`rounds`        retraining, the gallery's questions, and validation
`measurements`  classifiers applied to slides, by hand or from a watched folder
`outcomes`      follow-up tables, and the cohort that they describe
"""

from scanroom.store.learning.measurements import apply_attached

__all__ = ["apply_attached"]
