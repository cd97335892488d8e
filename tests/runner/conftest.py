import subprocess
import sys
import time

import psutil
import pytest

# Notes its process and seed in a file of its own. While the file "gate" exists it waits, with a child.
SIMULATOR = """
import os, random, subprocess, sys, time
folder, x, seed = sys.argv[1], float(sys.argv[2]), int(sys.argv[3])
if os.path.exists(f"{folder}/gate"):
    child = subprocess.Popen([sys.executable, "-S", "-c", "import time; time.sleep(120)"])
    open(f"{folder}/held-{os.getpid()}-{child.pid}-{os.getppid()}-{seed}", "w")
    while os.path.exists(f"{folder}/gate"):
        time.sleep(0.02)
time.sleep(0.02)
print((x - 6) ** 2 + random.Random(seed).gauss(0, 1))
"""


class Rig:
    """A simulator that can be held in mid-run, and coordinators in processes of their own."""

    def __init__(self, folder):
        self.folder, self.gate, self.coordinators = folder, folder / "gate", []
        self.command = [sys.executable, "-I", "-S", "-c", SIMULATOR, str(folder), "{x}", "{seed}"]

    def start(self, location, *options):
        program = [sys.executable, "-c", "from optlearn.cli import main; main()", "run", location]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.coordinators.append(
            subprocess.Popen([*program, *map(str, options), "--", *self.command], cwd=self.folder, **pipes)
        )
        return self.coordinators[-1]

    def hold(self, count):
        """Wait until so many runs are held. Returns each one's process, child, parent and seed."""
        self.gate.touch()
        self.until(lambda: len(list(self.folder.glob("held-*"))) >= count)
        return [tuple(map(int, path.name.split("-")[1:])) for path in self.folder.glob("held-*")]

    def all_die(self, held):
        def alive(pid):
            try:
                return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return False

        self.until(lambda: not any(alive(pid) for run in held for pid in run[:2]), 30)

    @staticmethod
    def until(condition, patience=100):
        deadline = time.monotonic() + patience
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.03)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = Rig(tmp_path)
    yield rig
    rig.gate.unlink(missing_ok=True)
    for coordinator in rig.coordinators:
        with coordinator:
            coordinator.kill()
