"""Runs SDK clients and servers, with and without mcpsnoop between them."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from contextlib import contextmanager
from pathlib import Path

import zstandard

MCPSNOOP = os.environ["MCPSNOOP"]
PEERS = Path(os.environ["PEERS"])
NODE = shutil.which("node")
TIMEOUT_SECONDS = 300

# The last revision of MCP with an `initialize` handshake, and the first without.
LEGACY_REVISION = "2025-11-25"
MODERN_REVISION = "2026-07-28"


def node_script(name):
    return [NODE, str(PEERS / name)]


def python_script(name):
    return [sys.executable, str(PEERS / name)]


EVERYTHING_SCRIPT = "node_modules/.bin/mcp-server-everything"
EVERYTHING_SERVER = [*node_script(EVERYTHING_SCRIPT), "stdio"]
EVERYTHING_CLIENT = node_script("everything-client.mjs")
MODERN_SERVER = node_script("modern-server.mjs")
MODERN_CLIENT = node_script("modern-client.mjs")
PYTHON_CLIENT = python_script("modern_client.py")
PYTHON_LEGACY_CLIENT = python_script("legacy_client.py")
OAUTH_CLIENT = node_script("oauth-client.mjs")
PYTHON_OAUTH_CLIENT = python_script("oauth_client.py")
# What those two print.
ECHOES = "Echo: high tide\nEcho: low tide\n"

# Timestamps, clock times and random ids, which differ between any two runs.
VOLATILE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z|\d+:\d\d:\d\d[^\"]{0,7}M|[0-9a-f-]{32,36}")


class Case(unittest.TestCase):
    """A test with a home folder of its own, in which all its commands run."""

    maxDiff = None
    # The words that go before each command.
    launcher = []

    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}

    def run_unchecked(self, command):
        return subprocess.run(
            [*self.launcher, *command],
            env=self.env,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )

    def run_command(self, command, status=0):
        """Checks the command's exit status, and returns its stdout."""
        result = self.run_unchecked(command)
        self.assertEqual(result.returncode, status, result.stdout[-3000:] + result.stderr[-3000:])
        return result.stdout

    def snoop(self, *arguments):
        return self.run_command([MCPSNOOP, *arguments])

    def snoop_json(self, *arguments):
        return json.loads(self.snoop(*arguments, "--json"))

    def run_client(self, command):
        """Returns the steps that a client prints, with their volatile parts masked."""
        lines = self.run_command(command).splitlines()
        self.assertGreater(len(lines), 2)
        return [json.loads(VOLATILE.sub("…", line)) for line in lines]

    def record(self, client, server, capture):
        """Runs a client with the shim in front of its server, and returns the client's steps."""
        return self.run_client([*client, MCPSNOOP, "-w", capture, "--", *server])

    def start_server(self, command, url_pattern, **variables):
        """Runs a server until the test ends. Returns its process, and the URL that it prints on stderr."""
        with tempfile.NamedTemporaryFile(dir=self.home, delete=False) as stderr:
            log = Path(stderr.name)
            process = subprocess.Popen(
                [*self.launcher, *command],
                env=self.env | variables,
                cwd=self.home,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
            )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            output = log.read_text()
            found = re.search(url_pattern, output)
            if found:
                return process, found[0]
            self.assertIsNone(process.poll(), output)
            self.assertLess(time.monotonic(), deadline, output)
            time.sleep(0.02)

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def start_everything_server(self, transport):
        command = [NODE, "--import", str(PEERS / "loopback.mjs"), str(PEERS / EVERYTHING_SCRIPT), transport]
        _, origin = self.start_server(command, r"http://127\.0\.0\.1:\d+/", PORT="0")
        return origin

    def start_streamable_server(self):
        return self.start_everything_server("streamableHttp") + "mcp"

    def start_sse_server(self):
        return self.start_everything_server("sse") + "sse"

    def start_modern_server(self):
        _, url = self.start_server([*MODERN_SERVER, "--port", "0"], r"http://\S+/mcp")
        return url

    def start_guarded_server(self, *options):
        _, url = self.start_server([*node_script("guarded-server.mjs"), *options], r"https?://\S+/mcp")
        return url

    def start_tls_server(self, *options):
        """A guarded server whose certificate, in `server.pem`, nobody trusts yet."""
        request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=guarded"
        names = "-addext subjectAltName=IP:127.0.0.2,IP:127.0.0.3 -addext basicConstraints=critical,CA:FALSE"
        self.run_command(f"{request} {names} -keyout key.pem -out server.pem".split())
        with open(self.home / "key.pem", "a") as key:
            key.write((self.home / "server.pem").read_text())
        return self.start_guarded_server("--tls", "key.pem", *options)

    @contextmanager
    def listening(self, *arguments):
        """Yields the URL of the proxy or the mock, and then stops it as Ctrl-C would."""
        process, url = self.start_server(
            [MCPSNOOP, *arguments, "--listen", ":0"], r"http://localhost\S+(?= )"
        )
        yield url
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(TIMEOUT_SECONDS), 0)

    def frames(self, *arguments):
        lines = self.snoop("show", "--json", *arguments).split("\n")
        return [json.loads(line) for line in lines if line]

    def findings(self, capture):
        """Returns the rules that `check` reports."""
        result = self.run_unchecked([MCPSNOOP, "check", "--json", capture])
        return [finding["rule"] for finding in json.loads(result.stdout)["findings"]]

    def decompress(self, capture):
        """Reads a capture with a stock zstd library."""
        with open(self.home / capture, "rb") as file:
            return zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True).readall()

    def assert_has_no_secret(self, capture):
        """Checks for all that the guarded server has issued or was sent."""
        secrets = (self.home / "secrets.txt").read_text().split()
        self.assertGreater(len(secrets), 5)
        recorded = self.decompress(capture)
        self.assertEqual([secret for secret in secrets if secret.encode() in recorded], [])

    def assert_understood(self, revision, *capture):
        """Checks that every message is valid and paired, and raises no false alarm. Returns the stats."""
        stats = self.snoop_json("stats", *capture)
        self.assertEqual(stats["revisions"], [revision])
        self.assertEqual(stats["dropped"], 0)
        self.assertEqual(stats["calls"]["pending"], 0)
        for frame in self.frames(*capture):
            self.assertNotEqual(frame["kind"], "invalid", frame)
            if frame["kind"] == "resp" and frame.get("http_method") != "GET":
                self.assertIn("call", frame)
        self.snoop("check", "--fail-on", "invalid,warn,mismatch,pending,incomplete,suspect", *capture)
        return stats
