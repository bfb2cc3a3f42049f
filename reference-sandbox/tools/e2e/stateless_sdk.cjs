// The official libraries of the stateless revision. Arguments: their directory; "server" or
// "client"; "http" or "stdio". The server refuses every earlier revision.
const [modules, role, way] = process.argv.slice(2);
const load = require("node:module").createRequire(`${modules}/`);

function makeServer() {
  const { z } = load("zod");
  const server = new (load("@modelcontextprotocol/server").McpServer)({ name: "t", version: "1" });
  const inputSchema = z.object({ to: z.email(), zone: z.string().meta({ "x-mcp-header": "Zone" }) });
  server.registerTool("greet", { inputSchema }, ({ to, zone }) => ({
    content: [{ type: "text", text: `${to} in ${zone}` }],
  }));
  return server;
}

function serveHttp() {
  const { createMcpHandler } = load("@modelcontextprotocol/server");
  const handler = createMcpHandler(makeServer, { legacy: "reject" });
  const listener = require("node:http").createServer(async (request, response) => {
    const { method, headers } = request;
    const body = Buffer.concat(await request.toArray());
    const reply = await handler.fetch(new Request("http://127.0.0.1/", { method, headers, body }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  listener.listen(0, "127.0.0.1", () => console.log(listener.address().port));
}

async function runClient() {
  const { Client, StreamableHTTPClientTransport } = load("@modelcontextprotocol/client");
  const { StdioClientTransport } = load("@modelcontextprotocol/client/stdio");
  const versionNegotiation = { mode: { pin: "2026-07-28" } };
  const client = new Client({ name: "t", version: "1" }, { versionNegotiation });
  await client.connect(
    way === "http"
      ? new StreamableHTTPClientTransport(new URL(process.env.SANDCELL_MCP_URL))
      : new StdioClientTransport({ command: "/sandcell/mcp" }),
  );
  const greet = (to) => client.callTool({ name: "greet", arguments: { to, zone: "Zürich" } });
  const tools = (await client.listTools()).tools.map((tool) => tool.name);
  console.log(JSON.stringify([tools, await greet("a@example.test"), await greet("a..b@x.test")]));
  await client.close();
}

if (role === "client") runClient();
else if (way === "http") serveHttp();
else load("@modelcontextprotocol/server/stdio").serveStdio(makeServer, { legacy: "reject" });
