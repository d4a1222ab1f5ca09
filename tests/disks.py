"""Folders that are read-only or small. Tests skip where they cannot be had."""

import os
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def mounted(folder, *options):
    folder.mkdir(exist_ok=True)
    try:
        subprocess.run(["mount", *options, folder], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("Nothing can be mounted here.")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def small_disk(folder):
    return mounted(folder, "-t", "tmpfs", "-o", "size=2m", "tmpfs")


@contextmanager
def read_only(folder):
    if os.geteuid() == 0:  # whom no permission binds
        with mounted(folder, "-o", "bind,ro", folder):
            yield
        return
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
