"""`python -m mcframe` is the `mcframe` command."""

from mcframe.cli import program

if __name__ == "__main__":
    program()
