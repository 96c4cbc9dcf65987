// Usage: node master.js BROKER_URL
// A MasterController. Each line in is [command, argument], and each line out is one of its callbacks.
const readline = require("node:readline");
const { MasterController, Topic } = require("vda-5050-lib");

const robot = { manufacturer: "Acme", serialNumber: "r1" };
const tell = (event, fields) => console.log(JSON.stringify({ event, ...fields }));
// This is the library's only sign of a message that fails its validation.
console.error = (...words) => tell("invalid", { reason: words.join(" ") });

const master = new MasterController(
  { interfaceName: "uagv", vdaVersion: "2.0.0", transport: { brokerUrl: process.argv[2] } },
  {},
);

const commands = {
  order({ orderId, orderUpdateId, nodes, edges }) {
    const about = { order: orderId, update: orderUpdateId };
    return master.assignOrder(robot, { orderId, orderUpdateId, nodes, edges }, {
      onOrderProcessed: (error, cancelled, active) =>
        tell("processed", { ...about, error: error?.errorType ?? null, cancelled, active }),
      onNodeTraversed: (node) => tell("node", { ...about, id: node.nodeId }),
      onEdgeTraversed: (edge) => tell("edge", { ...about, id: edge.edgeId }),
      onActionStateChanged: (state) => tell("action", state),
    });
  },
  instant: (action) =>
    master.initiateInstantActions(robot, { instantActions: [action] }, {
      onActionStateChanged: (state, error) => tell("action", { ...state, error: error?.errorType }),
      onActionError: (error) => tell("actionError", { ...action, error: error.errorType }),
    }),
};

async function main() {
  await master.start();
  master.trackAgvs((_, state) => tell("connection", { state }));
  for (const topic of [Topic.State, Topic.Factsheet, Topic.Visualization]) {
    await master.subscribe(topic, robot, (message) => tell(topic, message));
  }
  tell("ready");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, argument] = JSON.parse(line);
    await commands[command](argument);
  }
  await master.stop();
}

main();
