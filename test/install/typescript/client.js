// Usage: node client.js PACKAGE COMMAND [ARGUMENT]... < CALLS
// Makes each of the calls, a JSON list of [name, arguments], and prints what came back.
// An id of "<last id>" stands for the one in the answer before. A call of [name, arguments, text]
// is cancelled once its progress holds that text. CLIENT_INFO is the client's name and version.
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
const [name, version] = (process.env.CLIENT_INFO ?? "test 0").split(" ");
const client = new Client({ name, version });

async function call(name, given, cancelAt) {
  const progress = [];
  const user = new AbortController();
  const onprogress = (report) => {
    progress.push(report);
    if (cancelAt && report.message?.includes(cancelAt)) user.abort();
  };
  const options = { onprogress, signal: user.signal };
  const rest = which === "sdk" ? [undefined, options] : [options];
  try {
    return { ...(await client.callTool({ name, arguments: given }, ...rest)), progress };
  } catch (error) {
    if (!user.signal.aborted) throw error;
    return { cancelled: true, progress };
  }
}

await client.connect(transport);
try {
  // From here on, the client checks each answer against the schema listed for its tool.
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, given, cancelAt] of await json(process.stdin)) {
    if (given.id === "<last id>") given.id = results.at(-1).structuredContent.id;
    results.push(await call(name, given, cancelAt));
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
