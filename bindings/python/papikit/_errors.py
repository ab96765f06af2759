"""The exception that the native layer raises."""

from ._status import Status


class PapiError(Exception):
    """A failure in the core. `code` is its Status; the message names the cause and the fix."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code, message)
        self.code = Status(code)
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} [{self.code.name}]"


PapiError.__module__ = "papikit"
