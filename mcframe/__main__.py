"""`python -m mcframe` is the `mcframe` command."""

from mcframe.cli import main

if __name__ == "__main__":
    main(prog_name="mcframe")
