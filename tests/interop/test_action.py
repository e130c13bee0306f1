"""The GitHub Action's script, with the environment that action.yml and a runner give it."""

import json
import re
import shlex
from pathlib import Path

from harness import MCPSNOOP, MODERN_SERVER, PYTHON_CLIENT, Case
from release import REPOSITORY, ROOT, ReleaseCase

ACTION = (ROOT / "action.yml").read_text()
VARIABLES = re.findall(r"(INPUT_\w+): \$\{\{ inputs\.([\w-]+) \}\}", ACTION)
DEFAULTS = dict(re.findall(r'^  ([\w-]+):\n.*\n    default: "?(\w+)', ACTION, re.MULTILINE))
OUTPUTS = re.findall(r"value: \$\{\{ steps\.check\.outputs\.([\w-]+)", ACTION)


def run_action(case, status, **inputs):
    """Checks the script's exit status, and returns its outputs and what it printed."""
    inputs = DEFAULTS | {name.replace("_", "-"): value for name, value in inputs.items()}
    written = case.home / "outputs"
    written.write_text("")
    case.env |= {variable: inputs.get(name, "") for variable, name in VARIABLES}
    case.env |= {"RUNNER_TEMP": case.home / "runner temp", "GITHUB_ACTION": "__self"}
    case.env |= {"GITHUB_OUTPUT": written, "GITHUB_PATH": case.home / "path"}
    log = case.run_command(["bash", ROOT / "packaging/action"], status)
    outputs = dict(line.split("=", 1) for line in written.read_text().splitlines())
    case.assertCountEqual(outputs, OUTPUTS)
    return outputs, log


class Action(Case):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{Path(MCPSNOOP).parent}:{self.env['PATH']}"

    def assert_outcome(self, outcome, status, **inputs):
        outputs, self.log = run_action(self, status, install="false", **inputs)
        self.assertEqual(outputs["outcome"], outcome)
        self.assertEqual(int(outputs["exit-code"]), ["passed", "findings", "error"].index(outcome))
        self.assertEqual(outputs["sarif"] == "", outcome == "error")
        return outputs

    def test_findings_fail_the_job_unless_told_not_to(self):
        self.snoop("demo", "-w", "my run.mcpcap")
        outputs = self.assert_outcome("findings", 1, session="my run.mcpcap")
        results = json.loads(Path(outputs["sarif"]).read_text())["runs"][0]["results"]
        self.assertEqual([result["ruleId"] for result in results], ["call-failed", "call-hung"])
        self.assertRegex(self.log, r"(?s)::stop-commands::(\w+)\n2 findings.*::\1::")

        self.assert_outcome("findings", 0, session="my run.mcpcap", fail_on_findings="false")
        self.assert_outcome("passed", 0, session="my run.mcpcap", fail_on="invalid, warn")
        self.assert_outcome("passed", 0, session="my run.mcpcap", args="--allow 'call-failed'\n--allow call-hung")

    def test_an_earlier_start_of_the_server_counts(self):
        self.snoop("demo", "-w", "run.mcpcap")
        self.record(PYTHON_CLIENT, MODERN_SERVER, "run.mcpcap")
        self.assert_outcome("findings", 1, session="run.mcpcap", fail_on="pending")

    def test_an_error_always_fails_the_job(self):
        self.snoop("demo", "-w", "run.mcpcap")
        for cause, inputs in [
            ("give session", {}),
            ("not both", {"session": "run.mcpcap", "replay": "run.mcpcap"}),
            ("go with replay", {"session": "run.mcpcap", "server": "cat"}),
            ("missing.mcpcap", {"session": "missing.mcpcap"}),
            ("eror", {"session": "run.mcpcap", "fail_on": "eror"}),
            ("not closed", {"session": "run.mcpcap", "args": "--allow 'x"}),
            (r"D:\a b", {"session": "run.mcpcap", "args": r"--allow D:\a' 'b"}),
            ("true or false", {"session": "run.mcpcap", "upload_sarif": "yes"}),
            ("$(touch", {"session": "run.mcpcap", "args": "--allow $(touch ran)"}),
            ("could not be finished", {"replay": "run.mcpcap", "server": "no-such-server"}),
        ]:
            self.assert_outcome("error", 2, fail_on_findings="false", **inputs)
            self.assertIn(cause, self.log)
        self.assertFalse((self.home / "ran").exists())

    def test_a_replay_is_checked_and_compared_only_if_asked(self):
        self.record(PYTHON_CLIENT, MODERN_SERVER, "good.mcpcap")
        inputs = {"replay": "good.mcpcap", "fail_on": "invalid"}
        flags = "-f tool:deploy --exit-code"
        outputs = self.assert_outcome("passed", 0, server=shlex.join(MODERN_SERVER), replay_args=flags, **inputs)
        self.assertEqual([tool["name"] for tool in self.snoop_json("stats", outputs["capture"])["tools"]], ["deploy"])

        other_server = shlex.join(["sh", "-c", f"{shlex.join(MODERN_SERVER)} | sed -u s/eploy/eplay/"])
        self.assert_outcome("findings", 1, server=other_server, replay_args="--read-only --exit-code", **inputs)
        self.assert_outcome("passed", 0, server=other_server, replay_args="--read-only", **inputs)


class Install(ReleaseCase):
    def test_it_installs_its_own_version(self):
        self.snoop("demo", "-w", "run.mcpcap")
        self.env |= {"GITHUB_SERVER_URL": self.origin, "ACTION_REPOSITORY": REPOSITORY}
        outputs, log = run_action(self, 2, session="run.mcpcap", version="v0.0.0")
        self.assertEqual(outputs["outcome"], "error")
        self.assertIn("cannot install version v0.0.0", log)

        outputs, _ = run_action(self, 1, session="run.mcpcap")
        self.assertEqual(outputs["outcome"], "findings")
        folder = (self.home / "path").read_text().strip()
        self.assertIn(self.version, self.run_command([f"{folder}/mcpsnoop", "--version"]))
