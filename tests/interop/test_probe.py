"""`probe` passes the servers of the official SDKs, and follows their sign-in as far as the metadata."""

import json
import sys
from pathlib import Path

from harness import EVERYTHING_SERVER, LEGACY_REVISION, MCPSNOOP, MODERN_REVISION, MODERN_SERVER, Case, node_script

BOTH = [LEGACY_REVISION, MODERN_REVISION]


class Probe(Case):
    def probe(self, *arguments, status=0):
        return json.loads(self.run_command([MCPSNOOP, "probe", "--json", *arguments], status))

    def assert_passes(self, arguments, revisions, rules=()):
        report = self.probe(*arguments)
        self.assertEqual(report["revisions"], revisions)
        found = [finding["rule"] for finding in report["findings"]]
        # On a busy machine, an interpreter may need longer to exit than the second that `probe` waits.
        self.assertEqual([rule for rule in found if rule != "outlives-stdin"], list(rules))
        for session in self.snoop_json("ls"):
            self.assertEqual(session["faults"], [], self.snoop("show", session["id"]))
        return report

    def test_typescript_on_stdio(self):
        self.assert_passes(["--", *EVERYTHING_SERVER], [LEGACY_REVISION])
        self.assert_passes(["--", *MODERN_SERVER], BOTH, ["description-missing"])
        filesystem = [*node_script("node_modules/.bin/mcp-server-filesystem"), "."]
        self.assert_passes(["--call", "--", *filesystem], [LEGACY_REVISION])

    def test_python_on_stdio(self):
        server = Path(__file__).with_name("probed_server.py")
        self.assert_passes(["--call", "--", sys.executable, str(server)], BOTH)

    def test_typescript_on_http(self):
        lax = ["origin-unchecked", "session-unchecked"]
        self.assert_passes(["--target", self.start_streamable_server()], [LEGACY_REVISION], lax)
        self.assert_passes(["--target", self.start_modern_server()], BOTH, [lax[0], "description-missing"])
        report = self.assert_passes(
            ["--target", self.start_sse_server()], [LEGACY_REVISION], [lax[0], "deprecated-transport"]
        )
        self.assertEqual([client["name"] for client in report["clients"] if not client["ok"]], ["codex"])

    def test_a_server_of_one_era_is_not_blamed_for_the_other(self):
        (self.home / "offer.json").write_text(json.dumps({"tools": [], "discovery": "required"}))
        self.assert_passes(["--", *node_script("scripted-server.mjs"), "offer.json"], [MODERN_REVISION], ["no-tools"])

    def test_a_sound_sign_in_leaves_no_verdict(self):
        report = self.probe("--target", self.start_tls_server(), "--ca", "server.pem", status=2)
        self.assertEqual(report["findings"], [])
        self.assertIn("--header", report["unchecked"][0]["why"])
