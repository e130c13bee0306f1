"""SDK clients behind `mcpsnoop run`, with nothing changed in them."""

import json
import shlex

from harness import (
    ECHOES,
    EVERYTHING_CLIENT,
    LEGACY_REVISION,
    MCPSNOOP,
    MODERN_REVISION,
    OAUTH_CLIENT,
    PYTHON_CLIENT,
    PYTHON_OAUTH_CLIENT,
    Case,
)

PING = '{"jsonrpc":"2.0","id":1,"method":"ping"}'
ACCEPT = "Accept: application/json, text/event-stream"


def curl(url, *options):
    return ["curl", "--silent", "--fail", "--header", ACCEPT, "--json", PING, *options, url]


class Run(Case):
    def configure(self, url):
        config = {"mcpServers": {"tides": {"type": "http", "url": url}}}
        (self.home / ".mcp.json").write_text(json.dumps(config))
        return url

    def behind_run(self, client, flags=("--ca", "server.pem"), status=0):
        result = self.run_unchecked([MCPSNOOP, "run", *flags, "--", *client])
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def assert_sign_in_and_refresh_are_recorded(self, client):
        result = self.behind_run([*client, self.configure(self.start_tls_server())])
        self.assertEqual(result.stdout, ECHOES)
        self.assertRegex(result.stderr, r"tides: \d+ calls, no findings")

        [session] = self.snoop_json("ls")
        self.assertEqual(session["label"], "tides")
        for text in ["authorization_servers", "token_endpoint", "redirect_uris", "code_verifier"]:
            self.assertTrue(self.frames("-f", text), text)
        self.assertTrue(self.frames("-f", "grant_type=refresh_token"))
        self.assert_has_no_secret(session["path"])

    def test_typescript_signs_in_on_a_second_host(self):
        self.assert_sign_in_and_refresh_are_recorded(OAUTH_CLIENT)

    def test_python_signs_in_on_a_second_host(self):
        self.assert_sign_in_and_refresh_are_recorded(PYTHON_OAUTH_CLIENT)

    def test_a_client_that_only_signs_in_is_not_blamed(self):
        url = self.configure(self.start_guarded_server())
        script = f"""
            curl -s {url}
            code=$(curl -s -w '%{{redirect_url}}' '{url.removesuffix("mcp")}authorize?redirect_uri=http://a/')
            curl -s -d "grant_type=authorization_code&${{code#*[?]}}" {url.removesuffix("mcp")}token
        """
        self.assertIn("tides: 0 calls, no findings", self.behind_run(["sh", "-c", script], flags=[]).stderr)

    def assert_same_behind_run(self, client, start_server, revision):
        url = self.configure(start_server())
        recorded = self.run_client([MCPSNOOP, "run", "--", *client, "--url", url])
        self.assertEqual(recorded, self.run_client([*client, "--url", start_server()]))
        self.assert_understood(revision, "tides")

    def test_streamable_http(self):
        self.assert_same_behind_run(EVERYTHING_CLIENT, self.start_streamable_server, LEGACY_REVISION)

    def test_http_with_sse(self):
        self.assert_same_behind_run(EVERYTHING_CLIENT, self.start_sse_server, LEGACY_REVISION)

    def test_without_sessions(self):
        self.assert_same_behind_run(PYTHON_CLIENT, self.start_modern_server, MODERN_REVISION)

    def test_a_server_that_speaks_only_http_2(self):
        url = self.configure(self.start_tls_server("--open", "--http2"))
        result = self.behind_run(curl(url, "--write-out", "HTTP/%{http_version}"))
        self.assertTrue(result.stdout.endswith("HTTP/2"), result.stdout)
        self.assertEqual([frame["kind"] for frame in self.frames()], ["req", "resp"])

    def test_a_host_that_no_config_names_is_not_opened(self):
        url = self.start_tls_server("--open")
        # It trusts the server's own certificate alone.
        self.behind_run(curl(url, "--cacert", "server.pem", "--noproxy", ""))
        self.assertEqual(self.snoop_json("ls"), [])

    def test_a_client_that_refuses_our_certificate_gets_a_tunnel_next_time(self):
        url = self.configure(self.start_tls_server("--open"))
        once = shlex.join(curl(url, "--cacert", "server.pem"))
        result = self.behind_run(["sh", "-c", f"{shlex.join(curl(url))}; {once}; {once}"])
        self.assertEqual(result.stdout.count('"result"'), 2)
        self.assertIn("the client refused mcpsnoop's certificate", result.stderr)

    def test_a_private_authority_does_not_displace_the_public_ones(self):
        self.start_tls_server()
        count = ["sh", "-c", "grep -c BEGIN $REQUESTS_CA_BUNDLE"]
        without = int(self.behind_run(count, flags=[]).stdout)
        self.env["SSL_CERT_FILE"] = "server.pem"
        self.assertEqual(int(self.behind_run(count, flags=[]).stdout), without + 1)

    def test_a_server_that_we_do_not_trust_is_left_to_the_client(self):
        url = self.configure(self.start_tls_server("--open"))
        result = self.behind_run(curl(url, "--cacert", "server.pem"), flags=[])
        self.assertIn("--ca", result.stderr)
        # The exit status of curl for a certificate that it does not trust.
        self.behind_run(curl(url), flags=[], status=60)
        self.assertEqual(self.snoop_json("ls"), [])
