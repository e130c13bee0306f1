"""The shell installer and the npm packages, as packaging/assemble makes them."""

import shutil
import signal

from harness import NODE, TIMEOUT_SECONDS
from installed import InstallCase


class ShellInstaller(InstallCase):
    def install(self):
        return self.run_unchecked(["sh", "-c", f"curl -fsSL {self.url}/install.sh | sh"])

    def test_installs_and_says_what_else_runs_by_that_name(self):
        self.assertIn("export PATH=", self.install().stdout)
        self.assert_records(self.wrap([self.home / ".local/bin/mcpsnoop"]))

        other = self.home / "go/bin/mcpsnoop"
        other.parent.mkdir(parents=True)
        shutil.copy(shutil.which("true"), other)
        self.env["PATH"] += f":{other.parent}"
        self.assertIn(f"the command mcpsnoop runs {other}", self.install().stdout)

    def test_a_spoiled_archive_installs_nothing(self):
        self.spoil_archives()
        result = self.install()
        self.assertEqual(result.returncode, 1)
        self.assertIn("does not match its checksum", result.stderr)
        self.assertEqual(list((self.home / ".local/bin").iterdir()), [])


class Npm(InstallCase):
    def setUp(self):
        super().setUp()
        self.open_npm_registry()
        self.command = self.home / "npm/bin/mcpsnoop"
        self.env["PATH"] += f":{self.command.parent}"

    def test_global_install(self):
        self.run_command(["npm", "install", "--global", "mcpsnoop-rs"])
        self.assert_records(self.wrap(["mcpsnoop"]))
        self.assertEqual(self.program_in_pipe(self.command), "mcpsnoop")

    def test_global_install_without_scripts(self):
        self.run_command(["npm", "install", "--global", "--ignore-scripts", "mcpsnoop-rs"])
        self.assert_records(self.wrap(["mcpsnoop"]))

        (self.home / "old-node.js").write_text("delete process.execve")
        on_old_node = [NODE, "--require", self.home / "old-node.js", self.command]
        self.run_command([*on_old_node, "--", "sh", "-c", "exit 7"], status=7)
        shim = self.start_shim(*on_old_node)
        shim.terminate()
        self.assertEqual(shim.wait(TIMEOUT_SECONDS), -signal.SIGTERM)

    def test_what_npx_wraps_outlives_its_cache(self):
        wrapped = self.wrap(["npx", "--yes", "mcpsnoop-rs"])
        shutil.rmtree(self.home / ".npm")
        self.assert_records(wrapped)

    def test_a_missing_binary_is_named(self):
        self.run_command(["npm", "install", "--omit=optional", "mcpsnoop-rs"])
        result = self.run_unchecked(["node_modules/.bin/mcpsnoop"])
        self.assertEqual(result.returncode, 2)
        self.assertRegex(result.stderr, r"^mcpsnoop: the package mcpsnoop-rs-linux-\w+ is missing")
