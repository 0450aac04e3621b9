"""The Celery app, the chain of stages and its dispatcher, and the jobs that run beside them."""
