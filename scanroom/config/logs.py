"""One log format for every role."""

import logging


def start_logging(role: str) -> None:
    logging.basicConfig(
        level=logging.WARNING,
        format=f"%(asctime)s {role}: %(message)s",
        datefmt="%Y-%m-%d %H:%M:%S",
    )
    logging.getLogger("scanroom").setLevel(logging.INFO)
