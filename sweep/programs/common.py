"""What all the programs share."""

import os
import sys

BACKEND = os.environ.get("SWEEP_BACKEND", "aot_eager")
NAME = sys.argv[1]
