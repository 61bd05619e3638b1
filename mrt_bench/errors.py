"""The error that users can put right."""


class UserError(Exception):
    """One line that names the cause and the cure. Commands print it and exit with status 2."""
