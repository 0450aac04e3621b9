"""One module per group of commands, each with a Typer named `app`.

Commands import what they need inside their bodies, so that `--help` stays quick.
"""
