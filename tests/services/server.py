"""A real server as a child process that listens on loopback."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path


class Unavailable(Exception):
    """A program that a server needs is not installed, or cannot be fetched."""


def program(name):
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not installed")
    return path


_handed_out = set()


def free_port():
    """A port below the ephemeral range, so that no client takes it while its server is down."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        if port not in _handed_out and not listening(port):
            _handed_out.add(port)
            return port


def listening(port):
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return True
        return False


def wait_for(condition, what, timeout=300.0, pause=0.1):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:.0f} s for {what}")
        time.sleep(pause)
    return value


class Server:
    """Keeps its files in `folder`, so it can be stopped and started again."""

    environment = None

    def __init__(self, folder, port=None):
        self.folder = Path(folder).resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = port or free_port()
        self.log = self.folder / "output.log"
        self.process = None

    def command(self):
        raise NotImplementedError

    def ready(self):
        raise NotImplementedError

    def launch(self):
        if listening(self.port):
            raise Unavailable(f"port {self.port} is in use")
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [str(word) for word in self.command()],
                cwd=self.folder,
                env=os.environ | (self.environment or {}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def start(self):
        self.launch()
        try:
            wait_for(self._ready_or_ended, f"{type(self).__name__} to start")
        except BaseException:
            self.kill()
            raise
        return self

    def _ready_or_ended(self):
        if self.process.poll() is not None:
            raise RuntimeError(f"{type(self).__name__} ended:\n{self.log.read_text()[-4000:]}")
        return self.ready()

    def stop(self, how=signal.SIGTERM):
        """Signal the process, wait for it to end, and return its exit status."""
        if self.process:
            self.process.send_signal(how)
            return self.process.wait(120)
        return None

    def kill(self):
        return self.stop(signal.SIGKILL)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()
