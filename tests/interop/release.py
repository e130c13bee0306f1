"""Serves a release's files on loopback, as GitHub and the npm registry would."""

import json
import os
import platform
import shutil
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import MCPSNOOP, NODE, Case

ROOT = Path(__file__).resolve().parents[2]
REPOSITORY = "harbor/mcpsnoop"
# What packaging/build has made. Without it, the tests pack the binary under test.
PACKAGES = os.environ.get("PACKAGES")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class ReleaseCase(Case):
    """A test that has a release to install, on a machine with Node and no Rust."""

    def setUp(self):
        super().setUp()
        self.version = self.snoop("--version").split()[1]
        self.site = self.home / "site"
        release = f"{REPOSITORY}/releases/download/v{self.version}"
        self.files = self.site / release
        self.files.mkdir(parents=True)
        self.origin = self.serve(self.site)
        self.url = f"{self.origin}/{release}"

        if PACKAGES:
            shutil.copytree(PACKAGES, self.files, dirs_exist_ok=True)
        else:
            self.add_archive(f"{platform.machine()}-unknown-linux-gnu", "mcpsnoop", MCPSNOOP)
        # Installers must pass over these.
        self.add_archive("aarch64-apple-darwin", "mcpsnoop", ROOT / "LICENSE")
        self.add_archive("x86_64-pc-windows-msvc", "mcpsnoop.exe", ROOT / "README.md")
        self.run_command([ROOT / "packaging/assemble", self.url, self.files])

        folders = [str(Path(NODE).parent), *os.defpath.split(os.pathsep)]
        self.env["PATH"] = os.pathsep.join(folders)

    def serve(self, folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}"

    def add_archive(self, target, name, program):
        folder = f"mcpsnoop-{self.version}-{target}"
        with tarfile.open(self.files / f"{folder}.tar.gz", "w:gz", compresslevel=1) as archive:
            archive.add(program, f"{folder}/{name}")

    def spoil_archives(self):
        for archive in self.files.glob("*.tar.gz"):
            archive.write_bytes(archive.read_bytes() + b"\0")

    def open_npm_registry(self):
        for package in self.files.glob("*.tgz"):
            with tarfile.open(package) as archive:
                manifest = json.load(archive.extractfile("package/package.json"))
            manifest["dist"] = {"tarball": f"{self.url}/{package.name}"}
            listing = {
                "name": manifest["name"],
                "dist-tags": {"latest": self.version},
                "versions": {self.version: manifest},
            }
            (self.site / manifest["name"]).write_text(json.dumps(listing))
        settings = [f"registry={self.origin}", f"prefix={self.home}/npm", "audit=false", "update-notifier=false"]
        (self.home / ".npmrc").write_text("\n".join(settings))
