// Usage: node client.js PACKAGE COMMAND [ARGUMENT]... < CALLS
// Makes each of the calls, a JSON list of [name, arguments], and prints what came back.
// An id of "<last id>" stands for the one in the answer before.
import { json } from "node:stream/consumers";

const MODULES = {
  client: ["client", "client/stdio"],
  sdk: ["sdk/client/index.js", "sdk/client/stdio.js"],
};
const [which, command, ...args] = process.argv.slice(2);
const [{ Client }, { StdioClientTransport }] = await Promise.all(
  MODULES[which].map((name) => import(`@modelcontextprotocol/${name}`)),
);

const transport = new StdioClientTransport({ command, args });
const client = new Client({ name: "test", version: "0" });
await client.connect(transport);
try {
  // From here on, the client checks each answer against the schema listed for its tool.
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, given] of await json(process.stdin)) {
    if (given.id === "<last id>") given.id = results.at(-1).structuredContent.id;
    results.push(await client.callTool({ name, arguments: given }));
  }

  // Show that it does, by spoiling one answer on its way in.
  const deliver = transport.onmessage;
  transport.onmessage = (message, ...rest) => {
    message.result.structuredContent.carrier = 7;
    deliver(message, ...rest);
  };
  const spoilt = await client.callTool({ name: "status", arguments: {} }).then(
    () => "accepted",
    (error) => error.message,
  );
  console.log(JSON.stringify({ tools, results, spoilt }));
} finally {
  await client.close();
}
