"""Running the installed commands as a user would."""

import subprocess
import sys
import sysconfig
from importlib.metadata import distribution
from pathlib import Path

import pytest

from mrt_bench.render.engines import BPY_PYTHONS

SMALL = ("--scenes", 20, "--test-scenes", 10, "--views", 4, "--resolution", "160x120")
needs_blender = pytest.mark.skipif(sys.version_info[:2] not in BPY_PYTHONS, reason="bpy has no wheel for this Python")


def all_commands():
    """By their names as typed, such as "mrt-baseline run"."""
    scripts = distribution("mrt-bench").entry_points.select(group="console_scripts")
    mains = {script.name: script.load() for script in scripts}
    return {
        f"{name} {word}".strip(): command
        for name, main in mains.items()
        for word, command in getattr(main, "commands", {"": main}).items()
    }


def command_line(name, *arguments):
    return [str(Path(sysconfig.get_path("scripts")) / name), *map(str, arguments)]


def run(name, *arguments, status=0, **options):
    result = subprocess.run(command_line(name, *arguments), capture_output=True, text=True, timeout=900, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def refusal(name, *arguments, **options):
    """The one line with which the command must refuse."""
    stderr = run(name, *arguments, status=2, **options).stderr
    assert "Traceback" not in stderr
    assert stderr.splitlines()[-1].startswith("Error: ")
    return stderr.splitlines()[-1]
