"""The Celery app, the chain of stages, and the dispatcher that feeds it from the ledger."""
