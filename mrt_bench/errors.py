"""The error that users can put right."""


class UserError(Exception):
    """One line that names the cause and the cure. Commands print it and exit with status 2."""


def install_command(extra: str) -> str:
    """pip takes the extra from the mrt-bench that is installed, whether that came from a clone, a wheel or git."""
    return f"pip install 'mrt-bench[{extra}]'"
