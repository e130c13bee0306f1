"""SDK clients get the same results through the shim as without it."""

import io

import msgpack
from harness import (
    EVERYTHING_CLIENT,
    EVERYTHING_SERVER,
    LEGACY_REVISION,
    MCPSNOOP,
    MODERN_CLIENT,
    MODERN_REVISION,
    MODERN_SERVER,
    PYTHON_CLIENT,
    Case,
)

# From format/SPEC.md.
START_RECORD = 2
PAYLOAD_RECORD = 3
CLIENT_TO_SERVER = 0


def tools_by_name(stats):
    return {tool["name"]: tool for tool in stats["tools"]}


class Shim(Case):
    def assert_same_with_shim(self, client, server):
        with_shim = self.run_client([*client, MCPSNOOP, "--", *server])
        direct = self.run_client([*client, *server])
        self.assertEqual(with_shim, direct)

    def test_typescript_and_server_everything(self):
        self.assert_same_with_shim(EVERYTHING_CLIENT, EVERYTHING_SERVER)
        tools = tools_by_name(self.assert_understood(LEGACY_REVISION))
        self.assertEqual(tools["get-sum"]["calls"], 2)
        self.assertEqual(tools["get-sum"]["errors"], 1)
        self.assertEqual(tools["simulate-research-query"]["calls"], 1)

    def test_python_and_a_modern_server(self):
        self.assert_same_with_shim(PYTHON_CLIENT, MODERN_SERVER)
        tools = tools_by_name(self.assert_understood(MODERN_REVISION))
        self.assertEqual(tools["deploy"]["calls"], 1)

    def test_typescript_probes_first(self):
        self.assert_same_with_shim(MODERN_CLIENT, MODERN_SERVER)
        # The probe starts the server once more, and so has a session of its own.
        self.assertEqual(len(self.snoop_json("ls")), 2)
        stats = self.assert_understood(MODERN_REVISION)
        self.assertEqual(stats["calls"]["cancelled"], 1)

    def test_stock_libraries_read_a_capture(self):
        self.record(PYTHON_CLIENT, MODERN_SERVER, "t.mcpcap")
        frame_count = 0
        labels = []
        sent = b""
        for kind, _time, frames, *fields in msgpack.Unpacker(io.BytesIO(self.decompress("t.mcpcap"))):
            frame_count += frames
            if kind == START_RECORD:
                labels.append(fields[1])
            elif kind == PAYLOAD_RECORD:
                channel, _exchange, _flags, payload, *_ = fields
                if channel == CLIENT_TO_SERVER:
                    sent += payload
        self.assertEqual(sent.decode(), self.snoop("show", "t.mcpcap", "--raw", "c2s"))
        self.assertEqual(frame_count, len(self.frames("t.mcpcap")))
        self.assertEqual(labels, ["modern-server"])
