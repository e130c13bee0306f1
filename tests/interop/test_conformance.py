"""The official conformance suite's server scenarios pass, both directly and through the proxy.

The suite calls tools, prompts and resources by name. The server in `conformance/` provides them.
"""

import json
import re

from harness import LEGACY_REVISION, MODERN_REVISION, Case, node_script

SUITE = node_script("node_modules/.bin/conformance")
SERVER = node_script("conformance/server.mjs")

# How many server scenarios the pinned suite runs, with those that it leaves out of its score.
SCENARIO_COUNTS = {LEGACY_REVISION: 33, MODERN_REVISION: 50}

# The scenarios that do not pass, and why.
EXPECTED_FAILURES = {
    LEGACY_REVISION: {},
    MODERN_REVISION: {
        "tasks-status-notifications": "The suite skips it for every server: it has no checks yet.",
    },
}

# The suite writes each scenario's checks in a folder with the scenario's name and the time.
RESULT_FOLDER = re.compile(r"server-(?P<scenario>.+)-\d{4}-\d\d-\d\dT.+")


def find_problems(checks):
    """Stricter than the suite, which passes a scenario that only warned, skipped or checked nothing."""
    verdicts = [check for check in checks if check["status"] != "INFO"]
    if not verdicts:
        return ["nothing was checked"]
    return [check for check in verdicts if check["status"] != "SUCCESS"]


class Conformance(Case):
    def start_conformance_server(self):
        _, url = self.start_server(SERVER, r"http://\S+/mcp")
        return url

    def run_suite(self, url, revision):
        """Returns the checks of each scenario, by its name."""
        output = self.home / "results"
        command = [*SUITE, "server", "--url", url, "--requirements", revision, "--output-dir", output]
        # The exit status is no use here, since it ignores the scenarios that are not scored.
        result = self.run_unchecked(command)
        scenarios = {}
        for path in output.glob("*/checks.json"):
            name = RESULT_FOLDER.fullmatch(path.parent.name)["scenario"]
            scenarios[name] = json.loads(path.read_text())
        log = result.stdout[-3000:] + result.stderr[-3000:]
        self.assertEqual(len(scenarios), SCENARIO_COUNTS[revision], log)
        return scenarios

    def assert_conforms(self, url, revision):
        failures = {}
        for name, checks in self.run_suite(url, revision).items():
            problems = find_problems(checks)
            if problems:
                failures[name] = problems
        self.assertEqual(set(failures), set(EXPECTED_FAILURES[revision]), json.dumps(failures, indent=2))

    def assert_conforms_through_proxy(self, revision):
        with self.listening("http", "--target", self.start_conformance_server()) as url:
            self.assert_conforms(url, revision)

    def test_legacy_directly(self):
        self.assert_conforms(self.start_conformance_server(), LEGACY_REVISION)

    def test_legacy_through_proxy(self):
        self.assert_conforms_through_proxy(LEGACY_REVISION)

    def test_modern_directly(self):
        self.assert_conforms(self.start_conformance_server(), MODERN_REVISION)

    def test_modern_through_proxy(self):
        self.assert_conforms_through_proxy(MODERN_REVISION)
