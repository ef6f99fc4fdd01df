"""Temporary folders whose names say which process made them, so that another can clear them."""

import os
import platform
import shutil
import tempfile
import zlib
from pathlib import Path

import psutil

# Machines and containers may share a temporary folder, but not their process ids.
_PREFIX = f"ludi-{zlib.crc32(platform.node().encode()):08x}"


def own_prefix() -> Path:
    """How the paths of this process's temporary folders begin."""
    return Path(tempfile.gettempdir(), f"{_PREFIX}-{os.getpid()}-")


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """A new temporary folder. Those that killed processes have left are removed first."""
    for folder in own_prefix().parent.glob(f"{_PREFIX}-*-*"):
        maker = folder.name.split("-")[2]
        if maker.isdecimal() and not psutil.pid_exists(int(maker)):
            shutil.rmtree(folder, ignore_errors=True)
    return tempfile.TemporaryDirectory(prefix=own_prefix().name, ignore_cleanup_errors=True)
