// A whole OAuth sign-in with the TypeScript SDK.
//   node oauth.mjs serve        a mock authorization server and an MCP server that it guards
//   node oauth.mjs URL          signs in, calls a tool, and prints its result and the secrets it was given
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

async function answerMcp(request, response) {
  const server = new McpServer({ name: "guarded", version: "1.0.0" });
  server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: "signed in" }] }));
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

function serve() {
  const code = randomUUID();
  const token = randomUUID();
  const listener = createServer(async (request, response) => {
    const origin = `http://127.0.0.1:${listener.address().port}`;
    const url = new URL(request.url, origin);
    const json = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    switch (url.pathname) {
      case "/.well-known/oauth-protected-resource/mcp":
        return json(200, { resource: `${origin}/mcp`, authorization_servers: [origin] });
      case "/.well-known/oauth-authorization-server":
        return json(200, {
          issuer: origin,
          authorization_endpoint: `${origin}/authorize`,
          token_endpoint: `${origin}/token`,
          registration_endpoint: `${origin}/register`,
          response_types_supported: ["code"],
          code_challenge_methods_supported: ["S256"],
        });
      case "/register":
        return json(201, {
          ...JSON.parse(await text(request)),
          client_id: "harbor",
          client_secret: randomUUID(),
        });
      case "/authorize":
        return response
          .writeHead(302, { location: `${url.searchParams.get("redirect_uri")}?code=${code}` })
          .end();
      case "/token":
        if (new URLSearchParams(await text(request)).get("code") !== code)
          return json(400, { error: "invalid_grant" });
        return json(200, { access_token: token, token_type: "Bearer" });
    }
    if (request.headers.authorization !== `Bearer ${token}`) {
      const challenge = `Bearer resource_metadata="${origin}/.well-known/oauth-protected-resource/mcp"`;
      return response.writeHead(401, { "www-authenticate": challenge }).end();
    }
    await answerMcp(request, response);
  });
  listener.listen(0, "127.0.0.1", () => console.error(`http://127.0.0.1:${listener.address().port}/mcp`));
}

async function signIn(url) {
  const saved = {};
  const redirectUrl = "http://127.0.0.1/callback"; // never fetched
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    clientInformation: () => saved.client,
    saveClientInformation: (client) => (saved.client = client),
    tokens: () => saved.tokens,
    saveTokens: (tokens) => (saved.tokens = tokens),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: (verifier) => (saved.verifier = verifier),
    async redirectToAuthorization(page) {
      const location = (await fetch(page, { redirect: "manual" })).headers.get("location");
      saved.code = new URL(location).searchParams.get("code");
    },
  };
  const transport = () => new StreamableHTTPClientTransport(url, { authProvider });
  const client = () => new Client({ name: "oauth-client", version: "1.0.0" });

  // The first attempt is refused, which makes the SDK register and ask for a code.
  const refused = transport();
  await client()
    .connect(refused)
    .catch((error) => {
      if (!(error instanceof UnauthorizedError)) throw error;
    });
  await refused.finishAuth(saved.code);

  const signedIn = client();
  await signedIn.connect(transport());
  const { content } = await signedIn.callTool({ name: "whoami" });
  await signedIn.close();
  const secrets = [saved.code, saved.verifier, saved.client.client_secret, saved.tokens.access_token];
  console.log(JSON.stringify({ text: content[0].text, secrets }));
}

if (process.argv[2] === "serve") {
  serve();
} else {
  await signIn(new URL(process.argv[2]));
}
