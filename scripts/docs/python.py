"""The reference of the Python package, by pdoc. Usage: python.py FOLDER."""

import sys
import warnings
from pathlib import Path

import pdoc
from pdoc.doc import Class, Doc, Function, Module

import papikit
from papikit._counting import PLUMBING


def adopt_inherited_members(public: Class) -> None:
    """pdoc would leave out what comes from a private base, such as EventSet.start."""
    for name, member in list(public.members.items()):
        module, qualified_name = member.taken_from
        base = qualified_name.partition(".")[0]
        if name in PLUMBING:
            del public.members[name]
        elif module.startswith(("papikit", "_native")) and base not in papikit.__all__:
            member.taken_from = public.taken_from[0], f"{public.taken_from[1]}.{name}"


def needs_docstring(owner: Class, member: Doc) -> bool:
    """A class's docstring may cover its fields and constants, but not its methods."""
    is_property = isinstance(getattr(owner.obj, member.name, None), property)
    return not member.name.startswith("_") and (isinstance(member, Function) or is_property)


def main(folder: Path) -> None:
    warnings.simplefilter("error")
    # A NamedTuple's constructor is compiled apart from its module, whose names it cannot see.
    warnings.filterwarnings("ignore", r"Error parsing type annotation .*EventInfo\.__init__")
    for name in papikit.__all__:
        getattr(papikit, name)  # The package loads most names at their first use.
    public = list(Module.from_name("papikit").members.values())
    for owner in [each for each in public if isinstance(each, Class)]:
        adopt_inherited_members(owner)
        public += [each for each in owner.members.values() if needs_docstring(owner, each)]
    if lacking := [each.fullname for each in public if not each.docstring]:
        sys.exit(f"these have no docstring: {', '.join(lacking)}")
    pdoc.pdoc("papikit", output_directory=folder)


main(Path(sys.argv[1]))
