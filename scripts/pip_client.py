"""pip, also on a Python that lacks it, with no need for root."""

import importlib.util
import shutil
import ssl
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path

from host import SetupError, run

FETCHING = (
    "--quiet",
    "--no-deps",
    "--only-binary=:all:",
    "--no-cache-dir",
    "--disable-pip-version-check",
    "--retries=2",
)
INSTALL = (
    "install",
    *FETCHING,
    "--ignore-installed",
    "--no-user",
    "--no-compile",
    "--no-warn-script-location",
)


class Pip:
    """Keeps what it fetches for itself, and its temporary files, in `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.env = {"TMPDIR": str(scratch), "PIP_REQUIRE_VIRTUALENV": "0"}
        self.program = _python_pip() or self._distribution_pip()
        if not _has_certificates():
            self._use_distribution_certificates()

    def install_in_folder(self, folder: Path, pins: Sequence[str]) -> None:
        run([sys.executable, self.program, *INSTALL, "--target", folder, *pins], self.env)

    def download(self, folder: Path, pins: Sequence[str]) -> list[Path]:
        run([sys.executable, self.program, "download", *FETCHING, "-d", folder, *pins], self.env)
        return sorted(folder.glob("*.whl"))

    def install_in_new_venv(self, folder: Path, pins: Sequence[str]) -> None:
        # Debian ships venv with Python, but its means of adding pip in another package.
        run([sys.executable, "-m", "venv", "--without-pip", folder])
        run([folder / "bin" / "python", self.program, *INSTALL, *pins], self.env)

    def _distribution_pip(self) -> Path:
        wheels = self._unpack_debian_package("python3-pip-whl") / "usr/share/python-wheels"
        return next(wheels.glob("pip-*.whl")) / "pip"

    def _use_distribution_certificates(self) -> None:
        certificates = self._unpack_debian_package("ca-certificates").rglob("*.crt")
        bundle = self.scratch / "certificates.pem"
        bundle.write_bytes(b"\n".join(path.read_bytes() for path in certificates))
        self.env |= {"PIP_CERT": str(bundle), "SSL_CERT_FILE": str(bundle)}

    def _unpack_debian_package(self, name: str) -> Path:
        if not shutil.which("apt-get"):
            raise SetupError(f"this system lacks what Debian calls {name}. Install it first.")
        print(f"set-up: fetching {name} with apt, for this run only", flush=True)
        # The system's package lists may be missing or stale, and only root can update them.
        lists = self.scratch / "apt"
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={lists}", f"-oDir::Cache={lists}"]
        try:
            if not lists.exists():
                (lists / "partial").mkdir(parents=True)
                run([*apt, "-oAcquire::Languages=none", "update"])
            run([*apt, "download", name], cwd=self.scratch)
        except SetupError as error:
            raise SetupError(
                f"could not fetch {name}. Check the network, or install that package. "
                f"apt said:\n{error}"
            ) from None
        folder = self.scratch / name
        run(["dpkg-deb", "--extract", next(self.scratch.glob(f"{name}_*.deb")), folder])
        return folder


def _python_pip() -> Path | None:
    """The pip that this Python has installed or bundled, as a path that any Python can run."""
    installed = importlib.util.find_spec("pip")
    if installed and installed.origin:
        return Path(installed.origin).parent
    bundled = Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
    return next((wheel / "pip" for wheel in bundled.glob("pip-*.whl")), None)


def _has_certificates() -> bool:
    """False on a minimal Debian or Ubuntu, whose pip has no certificates of its own."""
    return not shutil.which("apt-get") or ssl.get_default_verify_paths().cafile is not None
