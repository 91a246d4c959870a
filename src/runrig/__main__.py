"""`python -m runrig` is the `runrig` command."""

from runrig.cli import main

main()
