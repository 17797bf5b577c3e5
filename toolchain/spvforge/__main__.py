"""`python -m spvforge` is the command."""

from spvforge.cli import main

raise SystemExit(main())
