"""A throwaway certificate authority, and a certificate from it for 127.0.0.1."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.services.server import program


@dataclass(frozen=True)
class Certificates:
    """PEM files. Servers and clients share `certificate` and `key`."""

    authority: Path
    certificate: Path
    key: Path


def issue(folder):
    folder.mkdir(parents=True, exist_ok=True)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30"
    for arguments in (
        "-subj /CN=authority -keyout authority.key -out authority.pem"
        " -addext keyUsage=critical,keyCertSign",
        "-subj /CN=localhost -keyout key.pem -out certificate.pem"
        " -CA authority.pem -CAkey authority.key -addext basicConstraints=CA:FALSE"
        " -addext subjectAltName=IP:127.0.0.1",
    ):
        command = [program("openssl"), *request.split(), *arguments.split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return Certificates(folder / "authority.pem", folder / "certificate.pem", folder / "key.pem")
