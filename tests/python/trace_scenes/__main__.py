"""What test_trace.py runs on each Python: python trace_scenes LIBRARY SCENE..."""

import sys

import calls  # noqa: F401
import neighbours  # noqa: F401
import witnesses  # noqa: F401
from stage import SCENES, touch

touch(1)
for name in sys.argv[2:]:
    SCENES[name]()
