"""The official conformance suite gives the same verdicts through the proxy as without it."""

import re

from harness import LEGACY_REVISION, MODERN_REVISION, Case, node_script


class Conformance(Case):
    def passing_scenarios(self, url, revision):
        conformance = node_script("node_modules/.bin/conformance")
        result = self.run_unchecked([*conformance, "server", "--url", url, "--requirements", revision])
        return set(re.findall(r"^✓ (\S+):", result.stdout, re.MULTILINE))

    def assert_proxy_breaks_no_scenario(self, start_server, revision):
        direct = self.passing_scenarios(start_server(), revision)
        with self.listening("http", "--target", start_server()) as url:
            proxied = self.passing_scenarios(url, revision)
        print(f"{revision}: {len(direct)} scenarios pass directly, {len(proxied)} through the proxy")
        self.assertGreater(len(direct), 5)
        self.assertEqual(direct - proxied, set())

    def test_legacy(self):
        self.assert_proxy_breaks_no_scenario(self.start_streamable_server, LEGACY_REVISION)

    def test_modern(self):
        self.assert_proxy_breaks_no_scenario(self.start_modern_server, MODERN_REVISION)
