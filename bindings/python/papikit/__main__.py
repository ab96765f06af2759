"""python -m papikit: runs a script, and shows its counts by function."""

from ._command import main

if __name__ == "__main__":
    main()
