// Signs in with the TypeScript SDK, and calls `echo` twice: node oauth-client.mjs URL
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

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
  for (const message of ["high tide", "low tide"]) {
    const { content } = await signedIn.callTool({ name: "echo", arguments: { message } });
    console.log(content[0].text);
  }
  await signedIn.close();
}

await signIn(new URL(process.argv[2]));
