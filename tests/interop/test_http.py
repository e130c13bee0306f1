"""SDK clients get the same results through the proxy as without it."""

import json

from harness import (
    EVERYTHING_CLIENT,
    LEGACY_REVISION,
    MODERN_CLIENT,
    MODERN_REVISION,
    PYTHON_CLIENT,
    PYTHON_LEGACY_CLIENT,
    Case,
    node_script,
)


class Proxy(Case):
    def assert_same_with_proxy(self, client, start_server, revision):
        # Servers keep state, so each run has a new one.
        with self.listening("http", "--target", start_server()) as url:
            proxied = self.run_client([*client, "--url", url])
        direct = self.run_client([*client, "--url", start_server()])
        self.assertEqual(proxied, direct)
        self.assert_understood(revision)

    def test_typescript_on_streamable_http(self):
        self.assert_same_with_proxy(EVERYTHING_CLIENT, self.start_streamable_server, LEGACY_REVISION)

    def test_python_on_streamable_http(self):
        self.assert_same_with_proxy(PYTHON_LEGACY_CLIENT, self.start_streamable_server, LEGACY_REVISION)

    def test_typescript_on_http_with_sse(self):
        self.assert_same_with_proxy(EVERYTHING_CLIENT, self.start_sse_server, LEGACY_REVISION)

    def test_python_on_http_with_sse(self):
        self.assert_same_with_proxy(PYTHON_LEGACY_CLIENT, self.start_sse_server, LEGACY_REVISION)

    def test_typescript_without_sessions(self):
        self.assert_same_with_proxy(MODERN_CLIENT, self.start_modern_server, MODERN_REVISION)

    def test_python_without_sessions(self):
        self.assert_same_with_proxy(PYTHON_CLIENT, self.start_modern_server, MODERN_REVISION)

    def test_a_whole_sign_in(self):
        oauth = node_script("oauth.mjs")
        _, target = self.start_server([*oauth, "serve"], r"http://\S+/mcp")
        # The client refuses metadata that names another resource than the proxy.
        with self.listening("http", "--target", target) as url:
            self.run_command([*oauth, url], status=1)
        with self.listening("http", "--target", target, "--rewrite-resource", "-w", "t.mcpcap") as url:
            signed_in = json.loads(self.run_command([*oauth, url]))
            self.run_command([*oauth, url.removesuffix("mcp")])
        self.assertEqual(signed_in["text"], "signed in")

        refused = self.frames("t.mcpcap", "-f", "status:401")
        self.assertEqual([frame["kind"] for frame in refused], ["req", "http"] * 2)
        self.assertTrue(self.frames("t.mcpcap", "-f", "authorization_servers"))
        recorded = self.decompress("t.mcpcap")
        leaked = [secret for secret in signed_in["secrets"] if secret.encode() in recorded]
        self.assertEqual(leaked, [])
