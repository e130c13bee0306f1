"""Each export is read by the tool or checked against the definition that it is meant for."""

import base64
import json
import re
import shlex
from pathlib import Path

import duckdb
from google.protobuf import json_format
from harness import (
    EVERYTHING_SERVER,
    LEGACY_REVISION,
    MODERN_SERVER,
    PYTHON_CLIENT,
    PYTHON_LEGACY_CLIENT,
    Case,
    node_script,
)
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

MANUAL = (Path(__file__).parents[2] / "docs/export.md").read_text()


def parse_otlp(text):
    # OTLP's JSON has its ids in hex, but protobuf's parser expects base64.
    def to_base64(found):
        return found[1] + base64.b64encode(bytes.fromhex(found[2])).decode()

    converted = re.sub(r'("(?:traceId|spanId|parentSpanId)":")(\w+)', to_base64, text)
    request = json_format.Parse(converted, ExportTraceServiceRequest())
    return request.resource_spans[0].scope_spans[0].spans


class Export(Case):
    def record_stats(self):
        self.record(PYTHON_CLIENT, MODERN_SERVER, "t.mcpcap")
        return self.snoop_json("stats")

    def test_the_documented_queries(self):
        stats = self.record_stats()
        self.snoop("export", "-o", "session.json")

        jq_command = re.search(r"^jq .*", MANUAL, re.MULTILINE)[0]
        failures = self.run_command(shlex.split(jq_command))
        self.assertEqual(len(failures.splitlines()), stats["calls"]["err"])

        query = re.search(r"```sql\n(.*?)```", MANUAL, re.DOTALL)[1]
        query = query.replace("session.json", str(self.home / "session.json"))
        database = duckdb.connect(config={"autoinstall_known_extensions": False})
        calls_by_tool = {row[0]: row[1] for row in database.sql(query).fetchall()}
        expected = {tool["name"]: tool["calls"] for tool in stats["tools"] if tool["calls"]}
        self.assertEqual(calls_by_tool, expected)

    def test_spans_fit_the_official_definitions(self):
        stats = self.record_stats()
        spans = parse_otlp(self.snoop("export", "-T", "otlp"))
        calls = [span for span in spans if span.name != "subscriptions/listen"]
        errors = [span for span in spans if span.status.code == Status.STATUS_CODE_ERROR]
        self.assertEqual(len(calls), stats["calls"]["total"])
        self.assertEqual(len(errors), stats["calls"]["err"])
        self.assertEqual(len({span.span_id for span in spans}), len(spans))
        for span in spans:
            self.assertEqual(len(span.trace_id), 16)
            self.assertEqual(len(span.span_id), 8)
            self.assertEqual(span.kind, Span.SPAN_KIND_CLIENT)
            self.assertLess(span.start_time_unix_nano, span.end_time_unix_nano)

    def test_har_fits_its_schema_on_both_transports(self):
        self.record(PYTHON_CLIENT, MODERN_SERVER, "stdio.mcpcap")
        target = self.start_sse_server() + "?a=%C3%A9"
        with self.listening("http", "--target", target, "-w", "http.mcpcap") as url:
            self.run_client([*PYTHON_LEGACY_CLIENT, "--url", url])
        for capture in ["stdio.mcpcap", "http.mcpcap"]:
            self.snoop("export", capture, "-o", "t.har")
            entries = int(self.run_command([*node_script("har.mjs"), "t.har"]))
            self.assertGreater(entries, 4)

    def test_a_shared_copy_reads_like_its_original(self):
        self.record(PYTHON_LEGACY_CLIENT, EVERYTHING_SERVER, "t.mcpcap")
        self.snoop("share", "t.mcpcap", "-o", "bug.zip")
        shared = self.assert_understood(LEGACY_REVISION, "bug.zip")
        original = self.assert_understood(LEGACY_REVISION, "t.mcpcap")
        self.assertEqual(shared, original)
