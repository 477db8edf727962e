"""Workers forked from a process that has their imports and kernels loaded, to start in no time."""

import multiprocessing
import os
import subprocess
import sys
from importlib import import_module

from tests.services.worker import Worker

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["pytest", "tests.services.preloaded"])


def _run(arguments, environment, folder, log):
    os.chdir(folder)
    os.environ.update(environment)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.argv = [str(word) for word in arguments]
    import_module("meterwatch.cli" if arguments[0] == "meterwatch" else arguments[0]).main()


class _Process:
    """As much of `subprocess.Popen` as a `Server` needs."""

    def __init__(self, *arguments):
        self._process = _CONTEXT.Process(target=_run, args=arguments)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("worker", timeout)
        return self.poll()


class ForkedWorker(Worker):
    def launch(self):
        self.log.touch()
        self.process = _Process(self.arguments, self.environment, self.folder, self.log)
        return self
