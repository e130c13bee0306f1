"""What must hold of mcpsnoop, however it was installed."""

import json
import subprocess
from pathlib import Path

from harness import MODERN_REVISION, MODERN_SERVER, PYTHON_CLIENT
from release import ReleaseCase

PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}\n'


class InstallCase(ReleaseCase):
    def wrap(self, mcpsnoop):
        """Wraps a server with the command `mcpsnoop`, and returns the entry's new command."""
        config = self.home / "config.json"
        entry = {"command": MODERN_SERVER[0], "args": MODERN_SERVER[1:]}
        config.write_text(json.dumps({"mcpServers": {"tides": entry}}))
        self.run_command([*mcpsnoop, "wrap", "tides", "--config", config])
        entry = json.loads(config.read_text())["mcpServers"]["tides"]
        return [entry["command"], *entry["args"]]

    def assert_records(self, wrapped):
        self.run_client([*PYTHON_CLIENT, *wrapped])
        stats = self.assert_understood(MODERN_REVISION, "tides")
        self.assertIn("deploy", [tool["name"] for tool in stats["tools"]])
        self.assertEqual(self.program_in_pipe(wrapped[0]), "mcpsnoop")

    def start_shim(self, *mcpsnoop):
        """Returns the process once a message has passed through it."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        shim = subprocess.Popen([*mcpsnoop, "--no-trace", "--", "cat"], env=self.env, **pipes)
        self.enterContext(shim)
        shim.stdin.write(PING)
        shim.stdin.flush()
        self.assertEqual(shim.stdout.readline(), PING)
        return shim

    def program_in_pipe(self, mcpsnoop):
        """The name of the program that a client's own child runs."""
        return Path(f"/proc/{self.start_shim(mcpsnoop).pid}/exe").readlink().name
