"""SDK clients get the same results through the proxy as without it."""

from harness import (
    ECHOES,
    EVERYTHING_CLIENT,
    LEGACY_REVISION,
    MODERN_CLIENT,
    MODERN_REVISION,
    OAUTH_CLIENT,
    PYTHON_CLIENT,
    PYTHON_LEGACY_CLIENT,
    Case,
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
        target = self.start_guarded_server()
        # The client refuses metadata that names another resource than the proxy.
        with self.listening("http", "--target", target) as url:
            self.run_command([*OAUTH_CLIENT, url], status=1)
        with self.listening("http", "--target", target, "--rewrite-resource", "-w", "t.mcpcap") as url:
            self.assertEqual(self.run_command([*OAUTH_CLIENT, url]), ECHOES)
            self.assertEqual(self.run_command([*OAUTH_CLIENT, url.removesuffix("mcp")]), ECHOES)

        self.assertTrue(self.frames("t.mcpcap", "-f", "status:401"))
        self.assertTrue(self.frames("t.mcpcap", "-f", "authorization_servers"))
        self.assert_has_no_secret("t.mcpcap")
