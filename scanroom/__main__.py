"""`python -m scanroom` is the `scanroom` command."""

from scanroom.cli.main import main

if __name__ == "__main__":
    main()
