import sys

from armwise.cli import main

sys.exit(main())
