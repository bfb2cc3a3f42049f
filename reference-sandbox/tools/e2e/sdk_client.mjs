// Uses a filesystem server with the official client. Arguments: the SDK's directory, the
// transport, and the directory that the server shares.
import { createRequire } from "node:module";

const [modules, way, shared] = process.argv.slice(2);
const load = (name) => createRequire(`${modules}/`)(`@modelcontextprotocol/sdk/client/${name}.js`);

const client = new (load("index").Client)({ name: "test", version: "1" });
await client.connect(
  way === "http"
    ? new (load("streamableHttp").StreamableHTTPClientTransport)(
        new URL(process.env.SANDCELL_MCP_URL),
      )
    : new (load("stdio").StdioClientTransport)({ command: "/sandcell/mcp" }),
);
const call = (name, values) =>
  client.callTool({ name, arguments: values }).catch((error) => ({ code: error.code }));

console.log(
  JSON.stringify({
    tools: (await client.listTools()).tools.map((tool) => tool.name),
    read: await call("read_text_file", { path: `${shared}/notes.txt` }),
    written: await call("write_file", { path: `${shared}/drafts/new.txt`, content: way }),
    overwritten: await call("write_file", { path: `${shared}/drafts/../notes.txt`, content: "" }),
    mistyped: await call("read_text_file", { path: `${shared}/notes.txt`, head: "one" }),
    moved: await call("move_file", { source: `${shared}/notes.txt`, destination: `${shared}/x` }),
  }),
);
await client.close();
