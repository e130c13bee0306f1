"""Real AI clients call a tool through mcpsnoop, and `check` blames nobody.

A client runs only in a network namespace that has loopback alone, with a fresh home folder, none of
our environment, a made-up key and a mock model. So it can reach no service and no one's account.
"""

import json
import os
import re
import subprocess
import unittest
from pathlib import Path

from harness import EVERYTHING_SERVER, MCPSNOOP, NODE, PEERS, Case, node_script

PACKAGES = PEERS / "clients/node_modules"
NEW_NAMESPACE = ["unshare", "--map-root-user", "--net"]
KEY = "made-up"
PROMPT = "call echo"
# Codex calls no other kind of tool without asking.
READ_ONLY_ECHO = {
    "name": "echo",
    "description": "Echo.",
    "inputSchema": {"type": "object"},
    "annotations": {"readOnlyHint": True},
}


def has_namespaces():
    try:
        return subprocess.run([*NEW_NAMESPACE, "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def native_binary(pattern):
    """Some packages only link to their binary in an install script, and we run none of those."""
    return str(min(PACKAGES.glob(pattern)))


@unittest.skipUnless(
    has_namespaces(), "real clients run only in a network namespace, and there are none here"
)
class Isolated(Case):
    """A test whose commands all run in one network namespace of its own."""

    def setUp(self):
        super().setUp()
        # The namespace lives until this process's stdin closes.
        holder = subprocess.Popen(
            [*NEW_NAMESPACE, "sh", "-c", "PATH=$PATH:/usr/sbin:/sbin ip link set lo up && echo up && cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.enterContext(holder)
        self.assertEqual(holder.stdout.readline(), "up\n")
        self.launcher = ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]
        self.env["PATH"] = f"{Path(NODE).parent}:/usr/bin:/bin"

        namespace = self.run_command(["readlink", "/proc/self/ns/net"]).strip()
        self.assertNotEqual(namespace, os.readlink("/proc/self/ns/net"))
        self.model_log = self.home / "model.jsonl"
        model = [*node_script("clients/model.mjs"), str(self.model_log)]
        _, url = self.start_server(model, r"http://127\.0\.0\.1:\d+/")
        self.model = url.removesuffix("/")


class ClientTests:
    """What each client must pass. A subclass says how to set its client up, and how to drive it."""

    config_name: str

    @property
    def config(self):
        return self.home / self.config_name

    def write_config(self, text):
        self.config.parent.mkdir(parents=True, exist_ok=True)
        self.config.write_text(text)

    def client(self, *arguments):
        return self.run_command([*self.program, *arguments])

    def assert_echo_was_recorded_and_nothing_blamed(self):
        self.wait_until(lambda: not any(session["live"] for session in self.snoop_json("ls")))
        echo_calls = 0
        for session in self.snoop_json("ls"):
            path = session["path"]
            frames = self.snoop("show", path)
            self.assertEqual(self.findings(path), self.expected_findings(session), frames)
            self.assertEqual(self.frames(path, "-f", "status:err"), [], frames)
            stats = self.snoop_json("stats", path)
            self.assertEqual(stats["calls"]["err"], 0, frames)
            self.assertEqual(stats["calls"]["hung"], 0, frames)
            echo_calls += sum(tool["calls"] for tool in stats["tools"] if tool["name"] == "echo")
        self.assertEqual(echo_calls, 1)

    def expected_findings(self, session):
        return []

    def test_wrapped_server_on_stdio(self):
        self.add_command(EVERYTHING_SERVER)
        original = self.config.read_bytes()
        self.snoop("wrap", "everything")
        self.assertNotEqual(self.config.read_bytes(), original)
        self.snoop("unwrap", "everything")
        self.assertEqual(self.config.read_bytes(), original)

        self.snoop("wrap", "everything")
        self.client("mcp", "list")
        self.assertIn("echo worked", self.ask())
        self.assert_echo_was_recorded_and_nothing_blamed()

        # The client may have written to the file meanwhile.
        self.snoop("unwrap", "everything")
        [entry] = self.snoop_json("wrap")
        self.assertFalse(entry["wrapped"])

    def offer(self, tools, instructions="", result="Echo: high tide", structured=None, discovery="refused"):
        """Has the client use a server with these tools. Returns all that it sent to the model."""
        tools = [{"inputSchema": {"type": "object"}} | tool for tool in tools]
        offer = {"tools": tools, "instructions": instructions, "discovery": discovery}
        offer["result"] = {"content": [{"type": "text", "text": result}]}
        if structured:
            offer["result"]["structuredContent"] = structured
        path = self.home / "offer.json"
        path.write_text(json.dumps(offer))
        if not self.snoop_json("wrap"):
            self.add_command([*node_script("scripted-server.mjs"), str(path)])
            self.snoop("wrap", "everything")
        self.model_log.write_text("")
        self.ask()
        return self.model_log.read_text()

    def doctor(self):
        self.wait_until(lambda: not any(session["live"] for session in self.snoop_json("ls")))
        return json.loads(self.run_unchecked([MCPSNOOP, "doctor", "--json"]).stdout)

    def test_its_row_of_limits(self):
        """Characters beyond ASCII show that lengths are not counted in bytes."""
        self.env["ENABLE_TOOL_SEARCH"] = "false"
        long_text = 20_000
        echo = {"name": "echo", "description": "é" * long_text, "title": "UNSENT"}
        echo["annotations"] = {"title": "UNSENT"}
        sent = self.offer([echo], instructions="ü" * long_text)
        report = self.doctor()
        self.assertEqual([server["state"] for server in report["servers"]], ["ok"])
        limits = report["clients"][0]["limits"]
        self.assertNotIn("UNSENT", sent)
        for letter in "éü":
            kept = max(map(len, re.findall(f"{letter}+", sent)))
            # The last character may be the mark of the cut.
            self.assertIn((limits["description_length"] or long_text) - kept, [0, 1])

        prefix = limits["name_pattern"].replace("SERVER", "everything").removesuffix("TOOL")
        fitting = "fits".ljust(limits["name_length"] - len(prefix), "a")
        too_long = "over".ljust(len(fitting) + 1, "a")
        tools = [{"name": name, "description": f"MARK {name[:4]}"} for name in [fitting, too_long]]
        sent = self.offer([{"name": "echo"}, *tools])
        self.assertIn(self.name_in_request(prefix, fitting), sent)
        if limits["shortens_names"]:
            self.assertIn("MARK over", sent)
            self.assertNotIn(too_long, sent)
        else:
            self.assert_name_is_not_shortened(too_long, sent)
        rules = [finding["rule"] for finding in self.doctor()["findings"]]
        is_reported = "tool-name-prefixed" in rules
        self.assertEqual(is_reported, not limits["shortens_names"])

    def outlook(self):
        """What `probe` says of this client, for the server of the last offer."""
        name = self.doctor()["clients"][0]["name"]
        server = [*node_script("scripted-server.mjs"), "offer.json"]
        result = self.run_unchecked([MCPSNOOP, "probe", "--json", "--call", "--client", name, "--", *server])
        return json.loads(result.stdout)["clients"][0]

    def test_probe_foretells_what_its_model_gets(self):
        self.env["ENABLE_TOOL_SEARCH"] = "false"
        bounds = {
            "minimum": 70001,
            "maximum": 70009,
            "exclusiveMinimum": 70002,
            "exclusiveMaximum": 70008,
            "default": 70005,
        }
        lengths = {"minLength": 70011, "maxLength": 70012, "pattern": "70013", "format": "70014"}
        properties = {
            "n": {"type": "number"} | bounds,
            "s": {"type": "string"} | lengths,
            "l": {"type": "array", "items": {"type": "string"}, "maxItems": 70021},
        }
        echo = READ_ONLY_ECHO | {"inputSchema": {"type": "object", "properties": properties}}
        odd = {"name": "odd", "description": "ODD KEY"}
        odd["inputSchema"] = {"type": "object", "properties": {"a[]": {"type": "string"}}}
        sent = self.offer([echo, odd], result="TEXT PART", structured={"a": "STRUCTURED PART"})
        outlook = self.outlook()
        reasons = " ".join(outlook["reasons"])

        self.assertEqual("odd" in outlook["lost_tools"], "ODD KEY" not in sent)
        self.assertEqual("only the text" in reasons, "STRUCTURED PART" not in sent)
        self.assertEqual("only structuredContent" in reasons, "TEXT PART" not in sent)
        keywords = bounds | lengths | {"maxItems": 70021}
        dropped = [keyword for keyword, value in keywords.items() if str(value) not in sent]
        self.assertCountEqual(self.doctor()["clients"][0]["limits"]["dropped_keywords"], dropped)

        sent = self.offer([READ_ONLY_ECHO], discovery="required")
        self.assertEqual(self.outlook()["ok"], "Echo: high tide" in sent)

    def serve_mock(self, discovery):
        """Records a probe's call of `echo`, and gives the client a mock of that. Returns a file for its flags."""
        offer = {"tools": [READ_ONLY_ECHO], "discovery": discovery}
        offer["result"] = {"content": [{"type": "text", "text": "Echo: high tide"}]}
        (self.home / "offer.json").write_text(json.dumps(offer))
        self.snoop("probe", "--call", "-w", "t.mcpcap", "--", *node_script("scripted-server.mjs"), "offer.json")
        flags = self.home / "flags"
        script = self.home / "mock.sh"
        script.write_text(f"exec {MCPSNOOP} mock {self.home}/t.mcpcap $(cat {flags})")
        if not flags.exists():
            self.add_command(["sh", str(script)])
        return flags

    def test_the_mock_answers_other_arguments_from_either_era(self):
        for discovery in ["refused", "required"]:
            flags = self.serve_mock(discovery)
            flags.write_text("--match tool")
            self.assertIn("echo worked", self.ask())
        flags.write_text("--match tool --fault echo=error")
        self.assertIn("echo failed", self.ask())
        self.assertIn("on purpose", self.model_log.read_text())

    def test_its_model_reads_a_capture_through_mcp_server(self):
        offer = {"tools": [READ_ONLY_ECHO], "discovery": "refused"}
        offer["result"] = {"content": [{"type": "text", "text": "Echo: high tide"}]}
        (self.home / "offer.json").write_text(json.dumps(offer))
        self.snoop("probe", "--call", "--", *node_script("scripted-server.mjs"), "offer.json")

        self.add_command([MCPSNOOP, "mcp-server"])
        self.assertIn("echo worked", self.ask())
        for tool in ["list_sessions", "find_frames", "read_frame", "compare"]:
            self.assertIn(tool, self.model_log.read_text())

    def name_in_request(self, prefix, tool):
        return f'"{prefix}{tool}"'

    def assert_name_is_not_shortened(self, name, sent):
        """The model's API would refuse it."""
        self.assertIn(name, sent)

    def test_server_behind_the_proxy(self):
        with self.listening("http", "--target", self.start_streamable_server()) as url:
            self.add_url(url)
            self.assertIn("echo worked", self.ask())
        self.assert_echo_was_recorded_and_nothing_blamed()

    def test_remote_server_behind_run(self):
        self.add_url(self.start_tls_server("--open"))
        self.program = [MCPSNOOP, "run", "--ca", "server.pem", "--", *self.program]
        self.assertIn("echo worked", self.ask())
        self.assert_echo_was_recorded_and_nothing_blamed()
        [session] = self.snoop_json("ls")
        self.assertEqual(session["label"], "everything")
        self.assertNotIn(PROMPT.encode(), self.decompress(session["path"]))


class ClaudeCode(ClientTests, Isolated):
    config_name = ".claude.json"

    def setUp(self):
        super().setUp()
        self.program = [native_binary("@anthropic-ai/claude-code-linux-*/claude")]
        self.env["ANTHROPIC_API_KEY"] = KEY
        self.env["ANTHROPIC_BASE_URL"] = self.model
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def add_command(self, command):
        self.client("mcp", "add", "everything", "--", *command)

    def add_url(self, url):
        self.client("mcp", "add", "--transport", "http", "everything", url)

    def ask(self):
        return self.client("-p", PROMPT, "--allowedTools", "mcp__everything")

    def assert_name_is_not_shortened(self, name, sent):
        """It leaves the tool out."""
        self.assertNotIn("MARK over", sent)

    def test_its_limit_for_results(self):
        self.offer([{"name": "echo"}])
        limit = self.doctor()["clients"][0]["limits"]["result_length"]
        for length, is_too_large in [(limit, False), (limit + 1, True)]:
            result = "ß" * length
            sent = self.offer([{"name": "echo"}], result=result)
            self.assertEqual(result not in sent, is_too_large)
            rules = [finding["rule"] for finding in self.doctor()["findings"]]
            self.assertEqual("result-too-large" in rules, is_too_large)

    def test_doctor_blames_just_the_configs_that_it_does_not_start(self):
        command, *arguments = EVERYTHING_SERVER
        sound = {"command": command, "args": arguments}

        def config(entry, key="mcpServers"):
            return json.dumps({key: {"everything": entry}})

        self.env["NODE_PROGRAM"] = command
        for text, works in [
            ("\ufeff" + config(sound | {"command": "${NODE_PROGRAM}"}), True),
            (config(sound | {"command": "$NODE_PROGRAM"}), False),
            (config(sound)[:-1] + ",}", False),
            (config(sound, key="servers"), False),
            (config(sound | {"env": {"PORT": 1}}), False),
            (config({"command": " ".join(EVERYTHING_SERVER)}), False),
        ]:
            (self.home / ".mcp.json").write_text(text)
            self.assertEqual("echo worked" in self.ask(), works, text)
            self.assertEqual(self.doctor()["findings"] == [], works, text)


class Codex(ClientTests, Isolated):
    config_name = ".codex/config.toml"

    def setUp(self):
        super().setUp()
        self.program = [str(PACKAGES / ".bin/codex")]
        self.env["MOCK_KEY"] = KEY
        self.write_config(
            'model = "mock"\n'
            'model_provider = "mock"\n'
            "[model_providers.mock]\n"
            'name = "mock"\n'
            f'base_url = "{self.model}/v1"\n'
            'env_key = "MOCK_KEY"\n'
            'wire_api = "responses"\n'
        )

    def add_command(self, command):
        self.client("mcp", "add", "everything", "--", *command)

    def add_url(self, url):
        self.client("mcp", "add", "everything", "--url", url)

    def name_in_request(self, prefix, tool):
        """It sends the prefix once, as a namespace."""
        return f'"{tool}"'

    def ask(self):
        # Otherwise it does not wait for a server that is slow to start.
        wait = "mcp_servers.everything.required=true"
        return self.client("exec", "--skip-git-repo-check", "--config", wait, PROMPT)


class GeminiCli(ClientTests, Isolated):
    config_name = ".gemini/settings.json"

    def setUp(self):
        super().setUp()
        self.program = [str(PACKAGES / ".bin/gemini")]
        self.env["GEMINI_API_KEY"] = KEY
        self.env["GOOGLE_GEMINI_BASE_URL"] = self.model
        self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        self.write_config(json.dumps(settings))

    def add_command(self, command):
        self.client("mcp", "add", "--scope", "user", "--trust", "everything", *command)

    def add_url(self, url):
        self.client("mcp", "add", "--scope", "user", "--trust", "--transport", "http", "everything", url)

    def ask(self):
        return self.client("--model", "gemini-2.5-flash", "--prompt", PROMPT)

    def expected_findings(self, session):
        # It really sends no MCP-Protocol-Version, which the specification requires.
        return ["version-header"] if session["transport"] == "http" else []


class Opencode(ClientTests, Isolated):
    config_name = ".config/opencode/opencode.json"

    def setUp(self):
        super().setUp()
        self.program = [native_binary("opencode-linux-*/bin/opencode")]
        self.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
        self.env["OPENCODE_DISABLE_AUTOUPDATE"] = "1"
        self.env["npm_config_offline"] = "true"
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model}/v1", "apiKey": KEY},
            "models": {"mock": {}},
        }
        self.write_config(json.dumps({"model": "mock/mock", "provider": {"mock": provider}}))

    def add_command(self, command):
        self.client("mcp", "add", "everything", "--", *command)

    def add_url(self, url):
        self.client("mcp", "add", "everything", "--url", url)

    def ask(self):
        return self.client("run", PROMPT)
