"""The wheel, the formula and the PowerShell installer. packaging/check-installs runs these, and has their tools."""

import json
import shutil

from installed import InstallCase
from release import ROOT

UV, PIPX, RUBY, POWERSHELL = (shutil.which(name) for name in ["uv", "pipx", "ruby", "pwsh"])

# Just enough of Homebrew to load a formula, and to list what it downloads.
BREW = """
require "json"
class Formula
  DOWNLOADS = []
  def self.url(url) = DOWNLOADS << [url]
  def self.sha256(sum) = DOWNLOADS.last << sum
  %w[on_macos on_linux on_arm on_intel].each { |name| define_singleton_method(name) { |&block| block.call } }
  %w[desc homepage version license conflicts_with test].each { |name| define_singleton_method(name) { |*| } }
end
load ARGV[0]
puts McpsnoopRs::DOWNLOADS.to_json
"""


class Wheel(InstallCase):
    def setUp(self):
        super().setUp()
        self.env |= {"UV_FIND_LINKS": self.files, "UV_OFFLINE": "1"}
        self.env |= {"PIP_FIND_LINKS": self.files, "PIP_NO_INDEX": "1"}
        self.env["PATH"] += f":{self.home}/.local/bin"

    def assert_installs(self, command):
        self.run_command(command)
        wrapped = self.wrap(["mcpsnoop"])
        self.assertEqual(wrapped[0], f"{self.home}/.local/bin/mcpsnoop")
        self.assert_records(wrapped)

    def assert_outlives_cache(self, mcpsnoop):
        wrapped = self.wrap(mcpsnoop)
        shutil.rmtree(self.home / ".cache")
        self.assert_records(wrapped)

    def test_uv_tool_install(self):
        self.assert_installs([UV, "tool", "install", "mcpsnoop-rs"])

    def test_pipx_install(self):
        self.assert_installs([PIPX, "install", "mcpsnoop-rs"])

    def test_uvx(self):
        self.assert_outlives_cache([UV, "tool", "run", "--from", "mcpsnoop-rs", "mcpsnoop"])

    def test_pipx_run(self):
        self.assert_outlives_cache([PIPX, "run", "--spec", "mcpsnoop-rs", "mcpsnoop"])


class Formula(InstallCase):
    def test_it_names_each_unix_archive_with_its_checksum(self):
        downloads = json.loads(self.run_command([RUBY, "-e", BREW, self.files / "mcpsnoop-rs.rb"]))
        self.assertEqual(len(downloads), 2)
        for url, checksum in downloads:
            self.run_command(["curl", "--fail", "--output", "archive", url])
            self.assertEqual(self.run_command(["sha256sum", "archive"]).split()[0], checksum)


class PowerShellInstaller(InstallCase):
    def install(self):
        self.env["MCPSNOOP_INSTALL_DIR"] = self.home / "my bin"
        self.env |= {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        return self.run_unchecked([POWERSHELL, "-Command", f"irm {self.url}/install.ps1 | iex"])

    def test_installs_and_upgrades(self):
        for _ in range(2):
            result = self.install()
            self.assertEqual(result.returncode, 0, result.stderr)
        installed = [path.read_bytes() for path in (self.home / "my bin").iterdir()]
        self.assertEqual(installed, [(ROOT / "README.md").read_bytes()])

    def test_a_spoiled_archive_installs_nothing(self):
        self.spoil_archives()
        result = self.install()
        self.assertEqual(result.returncode, 1)
        self.assertIn("checksum", result.stderr)
        self.assertEqual(list((self.home / "my bin").iterdir()), [])
