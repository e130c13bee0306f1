// The resources that both revisions ask for.
import { ResourceTemplate } from "@modelcontextprotocol/server";
import { PNG } from "./content.mjs";

export function addResources(server) {
  addResource(server, "static-text", "text/plain", { text: "Text that never changes" });
  addResource(server, "static-binary", "image/png", { blob: PNG });
  addResource(server, "watched-resource", "text/plain", { text: "Text to subscribe to" });

  const template = new ResourceTemplate("test://template/{id}/data", { list: undefined });
  server.registerResource("record", template, { description: "A record for any id" }, readRecord);
}

function addResource(server, name, mimeType, body) {
  const uri = `test://${name}`;
  const read = () => ({ contents: [{ uri, mimeType, ...body }] });
  server.registerResource(name, uri, { description: `Fixture ${name}`, mimeType }, read);
}

function readRecord(uri, { id }) {
  return { contents: [{ uri: uri.href, mimeType: "application/json", text: JSON.stringify({ id }) }] };
}
