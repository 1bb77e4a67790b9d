"""Writing a file whole or not at all. Every file that the package writes goes through here."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import fcntl


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write bytes, or text as UTF-8. If that fails, an earlier file at `path` stays as it was.

    >>> path = getfixture("tmp_path") / "notes.txt"
    >>> write_file(path, "η = 0.1")
    >>> path.read_text("utf-8")
    'η = 0.1'
    """
    path, data = Path(path), content.encode() if isinstance(content, str) else content
    if path.is_fifo() or path.is_char_device():  # Such as /dev/stdout, which has nothing to lose.
        path.write_bytes(data)
        return
    with replacing(path) as draft:
        draft.write_bytes(data)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty draft to write, which takes the place of `path` in one step if all goes well."""
    target = Path(path).resolve()  # A link stays a link.
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if (earlier := target.exists()) and not target.is_file():
        raise OSError(f"cannot write {path}, which is not a file")
    if earlier and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {path}, which is read-only")
    # Beside its target, a draft is on the same file system, as an atomic rename needs, and on
    # Windows it inherits the folder's permissions, which a file from `tempfile` would not.
    draft = target.with_name(f".saving-{os.urandom(8).hex()}")
    try:
        draft.touch(0o600 if earlier else 0o666, exist_ok=False)
        permissions = stat.S_IMODE((target if earlier else draft).stat().st_mode)
        yield draft
        with draft.open("r+b") as file:
            _flush(file.fileno())  # Or a power cut could leave the new name on an empty file.
        with suppress(OSError):  # A USB stick's file system may know no permissions.
            draft.chmod(permissions)
        draft.replace(target)
    except OSError as error:
        in_use = earlier and getattr(error, "winerror", None) in (5, 32)
        why = "it is open in another program. Close it there" if in_use else error.strerror
        told = type(error)(f"could not write {path}: {why or error}")
        told.errno = error.errno
        raise told from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # There, fsync stops at the drive's cache.
        with suppress(OSError):  # A network drive refuses it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
