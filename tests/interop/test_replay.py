"""A recording stands in for its server, and replays against it without changes."""

from harness import (
    EVERYTHING_CLIENT,
    EVERYTHING_SERVER,
    MCPSNOOP,
    MODERN_CLIENT,
    MODERN_SERVER,
    PYTHON_CLIENT,
    PYTHON_LEGACY_CLIENT,
    VOLATILE,
    Case,
)

IGNORE_DURATIONS = ["--duration-threshold", "1h"]
# server-everything's simulated logging names its session, which is "undefined" on stdio.
IGNORE_VOLATILE = ["--ignore-text", VOLATILE.pattern + "|undefined"]


class RoundTrip(Case):
    def assert_round_trip(self, client, server, url=None):
        """Records on stdio, mocks on both transports, and replays against the server and against `url`."""
        results = self.record(client, server, "t.mcpcap")
        self.assertEqual(self.run_client([*client, MCPSNOOP, "mock", "t.mcpcap"]), results)
        with self.listening("mock", "t.mcpcap") as mock_url:
            self.assertEqual(self.run_client([*client, "--url", mock_url]), results)
        self.assert_replay_is_unchanged("--yes")
        if url:
            self.assert_replay_is_unchanged("--target", url)

    def assert_replay_is_unchanged(self, *arguments):
        report = self.snoop_json("replay", "t.mcpcap", *IGNORE_VOLATILE, *IGNORE_DURATIONS, *arguments)
        self.assertEqual(report["changes"], [])
        self.assertEqual(report["problems"], [])
        self.assertEqual(report["unsent"], [])
        self.assertGreater(report["compared"], 2)

    def test_typescript_legacy(self):
        self.assert_round_trip(EVERYTHING_CLIENT, EVERYTHING_SERVER, self.start_streamable_server())

    def test_python_legacy(self):
        self.assert_round_trip(PYTHON_LEGACY_CLIENT, EVERYTHING_SERVER, self.start_sse_server())

    def test_typescript_modern(self):
        self.assert_round_trip(MODERN_CLIENT, MODERN_SERVER)

    def test_python_modern(self):
        self.assert_round_trip(PYTHON_CLIENT, MODERN_SERVER, self.start_modern_server())

    def test_two_recordings_of_one_run_are_alike_across_transports(self):
        self.record(PYTHON_CLIENT, MODERN_SERVER, "a.mcpcap")
        with self.listening("http", "--target", self.start_modern_server(), "-w", "b.mcpcap") as url:
            self.run_client([*PYTHON_CLIENT, "--url", url])
        report = self.snoop_json("diff", "a.mcpcap", "b.mcpcap", *IGNORE_DURATIONS)
        self.assertEqual(report["changes"], [])
