"""The exported page, as a maintainer uses it in Chromium. Each scenario is a function of page.mjs."""

import json
import os
from datetime import UTC, datetime, timedelta

from harness import Case, node_script

MARKUP = "</script><img src=x onerror=\"document.title='owned'\">"
RIGHT_TO_LEFT_OVERRIDE = "\u202e"
# A JavaScript number would round it.
LARGE_ID = 2**64 + 1
COMMENT = "The forecast never comes back."


class Log:
    """A session in the format of the Go mcpsnoop, whose times a test can choose."""

    def __init__(self):
        self.lines = []
        self.time = datetime(2026, 7, 28, tzinfo=UTC)

    def add(self, direction, message, milliseconds=5):
        self.time += timedelta(milliseconds=milliseconds)
        line = {"session_id": "tides", "seq": len(self.lines) + 1, "ts": self.time.isoformat()}
        self.lines.append(json.dumps({**line, "direction": direction, "raw": {"jsonrpc": "2.0", **message}}))

    def ask(self, method, params):
        self.id = len(self.lines)
        self.add("c2s", {"id": self.id, "method": method, "params": params})

    def call(self, tool, result, milliseconds=5):
        self.ask("tools/call", {"name": tool, "arguments": {"port": "Gullhaven"}})
        self.add("s2c", {"id": self.id, "result": result}, milliseconds)


def text_result(text):
    return {"content": [{"type": "text", "text": text}]}


def troubled_session():
    """Frame 6 is slow, 8 fails, 10 hangs, 11 and 13 have huge results, and 200 calls follow."""
    log = Log()
    opening = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
    log.ask("initialize", {**opening, "clientInfo": {"name": "harbor", "version": "1"}})
    log.add("s2c", {"id": log.id, "result": {**opening, "serverInfo": {"name": "tides", "version": "2"}}})
    log.add("c2s", {"method": "notifications/initialized"})
    log.ask("tools/list", {})
    names = ["get_tide", "book_berth", "forecast", "chart", "slow_survey"]
    tools = [{"name": name, "description": name, "inputSchema": {"type": "object"}} for name in names]
    log.add("s2c", {"id": log.id, "result": {"tools": tools}})
    log.call("slow_survey", text_result('The keeper says "all calm".'), 2500)
    log.call("book_berth", {**text_result("No berth is free."), "isError": True})
    log.ask("tools/call", {"name": "forecast"})
    log.call("chart", {"content": [], "structuredContent": {"depths": list(range(300_000))}})
    log.call("chart", {"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA" * 1_000_000}]})
    for _ in range(200):
        log.call("get_tide", text_result("High at noon."), 20)
    return "\n".join(log.lines) + "\n"


class Page(Case):
    def use_page(self, *scenarios):
        page = str(self.home / "page.html")
        self.run_command([*node_script("page.mjs"), os.environ["CHROMIUM"], page, *scenarios])

    def export_troubled_session(self, *flags):
        (self.home / "tides.jsonl").write_text(troubled_session())
        self.snoop("share", "tides.jsonl", "-o", "bug.mcpcap", "--comment", COMMENT)
        self.snoop("export", "bug.mcpcap", "-o", "page.html", *flags)

    def test_a_session_with_failed_slow_and_hung_calls(self):
        self.export_troubled_session()
        self.use_page("firstScreen", "filters", "links", "goingBack", "copying")
        self.use_page("sorting", "paging", "hugeResults", "narrow")

    def test_a_filtered_page_links_to_no_missing_frame(self):
        self.export_troubled_session("-f", "tool:book_berth kind:resp")
        self.use_page("noDeadLinks")

    def test_headers_are_searched(self):
        with self.listening("http", "--target", self.start_modern_server(), "-w", "t.mcpcap") as url:
            self.run_command(["curl", "-s", "-H", "X-Harbor: Gullhaven", url])
        self.snoop("export", "t.mcpcap", "-o", "page.html")
        self.use_page("headers")

    def test_captured_text_stays_text(self):
        text = MARKUP + RIGHT_TO_LEFT_OVERRIDE
        params = {"name": text, "arguments": {text: text}}
        call = json.dumps({"jsonrpc": "2.0", "id": LARGE_ID, "method": "tools/call", "params": params})
        (self.home / "lines").write_text(f"{call}\n{text}\n")
        self.snoop("--label", text, "-w", "t.mcpcap", "--", "cat", "lines")
        self.snoop("share", "t.mcpcap", "-o", "bug.mcpcap", "--comment", text)
        self.snoop("export", "bug.mcpcap", "-o", "page.html")
        self.use_page("markup")
