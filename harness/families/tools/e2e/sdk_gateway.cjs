// A gateway made of the official MCP SDK's server and client, which filters tools by name.
// Usage: sdk_gateway.cjs TOOLS.json [PORT]; without a port it speaks on its standard streams.
const fs = require("node:fs");
const http = require("node:http");
const { randomUUID } = require("node:crypto");

const sdk = (part) => require(`@modelcontextprotocol/sdk/${part}.js`);
const { CallToolRequestSchema, ListToolsRequestSchema, LATEST_PROTOCOL_VERSION } = sdk("types");
const settings = JSON.parse(fs.readFileSync(process.argv[2]));
const identity = { name: "sdk-gateway", version: "1" };

async function grantedTools() {
  const granted = [];
  for (const { name, url, token } of settings.upstreams) {
    const client = new (sdk("client/index").Client)(identity);
    const requestInit = { headers: token ? { Authorization: `Bearer ${token}` } : {} };
    const { StreamableHTTPClientTransport } = sdk("client/streamableHttp");
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
    if (client.transport.protocolVersion !== LATEST_PROTOCOL_VERSION) throw new Error("too old");
    for (const tool of (await client.listTools()).tools) {
      if (settings.grant.some((each) => each.name === tool.name && each.upstream === name)) {
        granted.push({ tool, client });
      }
    }
  }
  return granted;
}

function serve(granted, transport) {
  const server = new (sdk("server/index").Server)(identity, { capabilities: { tools: {} } });
  // One tool a page, the last first.
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const at = Number(params?.cursor ?? granted.length - 1);
    return { tools: [granted[at].tool], nextCursor: at > 0 ? String(at - 1) : undefined };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { requestInfo }) => {
    const version = requestInfo?.headers["mcp-protocol-version"] ?? LATEST_PROTOCOL_VERSION;
    if (version !== LATEST_PROTOCOL_VERSION) throw new Error("too old");
    const found = granted.find(({ tool }) => tool.name === params.name);
    if (!found) throw new Error("not granted");
    return found.client.callTool(params);
  });
  return server.connect(transport);
}

function listen(granted, port) {
  const sessions = new Map();
  const answer = async (request, response) => {
    let transport = sessions.get(request.headers["mcp-session-id"]);
    if (!transport) {
      transport = new (sdk("server/streamableHttp").StreamableHTTPServerTransport)({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
      });
      await serve(granted, transport);
    }
    await transport.handleRequest(request, response);
  };
  http.createServer(answer).listen(port, "127.0.0.1", () => fs.writeFileSync("ready", ""));
}

grantedTools().then((granted) => {
  if (process.argv[3]) return listen(granted, Number(process.argv[3]));
  console.error("a line that is no message");
  return serve(granted, new (sdk("server/stdio").StdioServerTransport)());
});
