// As sdk_gateway.cjs, on the official libraries of the stateless revision. It speaks no other.
const fs = require("node:fs");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { Server, createMcpHandler } = require("@modelcontextprotocol/server");

const settings = JSON.parse(fs.readFileSync(process.argv[2]));
const identity = { name: "stateless-gateway", version: "1" };
const granted = [];

async function connect({ name, url, token }) {
  const client = new Client(identity, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
  const requestInit = { headers: token ? { Authorization: `Bearer ${token}` } : {} };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  for (const tool of (await client.listTools()).tools) {
    if (settings.grant.some((each) => each.name === tool.name && each.upstream === name)) {
      granted.push({ tool, client });
    }
  }
}

function makeServer() {
  const server = new Server(identity, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", () => ({ tools: granted.map(({ tool }) => tool) }));
  server.setRequestHandler("tools/call", ({ params }) => {
    const found = granted.find(({ tool }) => tool.name === params.name);
    if (!found) return { isError: true, content: [{ type: "text", text: "not granted" }] };
    return found.client.callTool({ name: params.name, arguments: params.arguments });
  });
  return server;
}

function listen(port) {
  const handler = createMcpHandler(makeServer, { legacy: "reject" });
  const answer = async (request, response) => {
    const { method, headers } = request;
    const body = Buffer.concat(await request.toArray());
    const reply = await handler.fetch(new Request("http://127.0.0.1/", { method, headers, body }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  };
  const server = require("node:http").createServer(answer);
  server.listen(port, "127.0.0.1", () => fs.writeFileSync("ready", ""));
}

Promise.all(settings.upstreams.map(connect)).then(() => {
  if (process.argv[3]) return listen(Number(process.argv[3]));
  return require("@modelcontextprotocol/server/stdio").serveStdio(makeServer, { legacy: "reject" });
});
