class Error(ValueError):
    """A fault in a script or its data. Its text is the diagnostic, as the command prints it.

    `message` is the cause alone. Where the place is not known, `file` is empty and `line` and `column` are 0.
    """

    __module__ = "nnp"

    def __init__(self, diagnostic: str, message: str, file: str, line: int, column: int) -> None:
        super().__init__(diagnostic, message, file, line, column)
        self.diagnostic = diagnostic
        self.message = message
        self.file = file
        self.line = line
        self.column = column

    def __str__(self) -> str:
        return self.diagnostic.removeprefix("error: ")


class ScriptWarning(UserWarning):
    """A warning that the command would print on standard error."""

    __module__ = "nnp"
