"""Names for annotations. Import it only under TYPE_CHECKING: `typing` is slow to load."""

from collections.abc import Iterable
from os import PathLike
from typing import Any, Literal, Union

from ._enums import Domain, Scope

Events = Union[str, Iterable[str], None]
ScopeChoice = Union[Scope, Literal["thread", "children", "process", "command"], None]
DomainChoice = Union[Domain, Literal["user", "kernel", "all"], None]
Path = Union[str, bytes, PathLike[str], PathLike[bytes]]

# None for a count that was not taken. Any in its place spares every caller a check, as in typeshed.
Count = Union[int, Any]

ResultFormat = Literal["text", "json", "csv", "html", "terse", "folded"]
ComparisonFormat = Literal["text", "json", "markdown", "html"]

# scope, domain, pid, multiplex, skip_unavailable, split_gc, descendants
Options = tuple[ScopeChoice, DomainChoice, Union[int, None], bool, bool, bool, bool]
