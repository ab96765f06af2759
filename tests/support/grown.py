"""A copy of the tree in which every public struct has gained a field."""

import re
import sys

from support import fresh_clone, run


def tree_with_appended_field(place):
    """Append `int64_t appended` to each struct of a copy at `place`, and run the generator."""
    header = fresh_clone(place) / "core/include/papikit.h"
    text, structs = re.subn(
        r"^\} papikit_\w+;", r"    int64_t appended;\n\g<0>", header.read_text(), flags=re.M
    )
    assert structs
    header.write_text(text)
    run(sys.executable, place / "core/spec/generate.py")
    return place
