"""The format version that every stored file carries."""

from ludi_envs.errors import LudiError, shown


def check_format(what: object, version: object, newest: int) -> int:
    """The version of a stored file, if this release reads it. `what` names the file."""
    if not isinstance(version, int) or isinstance(version, bool) or version < 1:
        raise LudiError(f"{what} is damaged: {shown(version)} is not a format version")
    if version > newest:
        raise LudiError(f"{what} has format {shown(version)}, which needs a newer release of Ludi")
    return version
