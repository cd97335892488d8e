"""Writing a file whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from optlearn.errors import InputError

_SQLITE = b"SQLite format 3\0"


def is_database(location: str | os.PathLike[str]) -> bool:
    """Whether this is a database's URL or file, as opposed to a sheet or nothing."""
    if "://" in os.fspath(location):
        return True
    with contextlib.suppress(OSError):
        if os.path.isfile(location):
            with open(location, "rb") as file:
                return file.read(len(_SQLITE)) == _SQLITE
    return False


def names_a_database(location: str) -> bool:
    """`is_database`, or named like one, so that a missing study is not taken for a missing sheet."""
    return is_database(location) or location.endswith((".db", ".sqlite"))


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft beside `path`, with its extension, that takes its place once written. A study is never replaced."""
    target = Path(os.path.realpath(path))
    if is_database(target) or (target.exists() and not target.is_file()):
        raise InputError(f"Cannot write {path}: it is a study, a folder or a device. Choose another name.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".optlearn-", dir=target.parent) as folder:
            yield (draft := Path(folder, "draft" + path.suffix.lower()))
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
