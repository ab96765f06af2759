"""Hides the pointer plumbing that every SWIG class inherits."""

PLUMBING = ("this", "thisown", "own", "disown", "acquire", "append", "next")


class Hidden:
    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> None:
        raise AttributeError(f"{owner.__name__!r} object has no attribute {self.name!r}")


class Opaque:
    __slots__ = ()
    vars().update({name: Hidden() for name in PLUMBING})

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in PLUMBING]

    def __int__(self) -> int:
        raise TypeError(f"a {type(self).__name__!r} object is not a number")
