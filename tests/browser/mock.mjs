// A loopback chat server whose every text holds markup. The model's name picks the part that it plays.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const MARKUP =
  `</script><!--<script>window.hacked=1</script><img src=x onerror="window.hacked=1"><b id="planted">&amp;</b>`;
/** What the counsellor `blunt` always says, and the judge quotes in another letter case. */
export const FAULT = "Just get over it";
/** What the judge also quotes, though nobody said it. */
export const INVENTED = "words that were never said";

/** @param {any} schema @param {any} root @param {number} most The largest number to give. @returns {any} A value that fits the schema. */
function fill(schema, root, most) {
  if (schema.$ref) return fill(root.$defs[schema.$ref.split("/").pop()], root, most);
  const options = schema.anyOf ?? schema.oneOf;
  if (options)
    return options.some((/** @type {any} */ option) => option.type === "null") ? null : fill(options[0], root, most);
  const types = [schema.type].flat();
  if (types.includes("null")) return null;
  if (schema.enum) return schema.enum[0];
  switch (types[0]) {
    case "object":
      return Object.fromEntries(Object.entries(schema.properties).map(([key, part]) => [key, fill(part, root, most)]));
    case "array":
      return Array.from({ length: schema.minItems ?? 0 }, () => fill(schema.items, root, most));
    case "integer":
      return Math.min(schema.maximum ?? 0, most);
    case "boolean":
      return false;
    default:
      return "It has been a long week.";
  }
}

/** @param {any} request @param {any} schema @returns {string} */
function structured(request, schema) {
  const faults = JSON.stringify(request.messages).split(FAULT).length - 1;
  // A judge finds no code without the fault, and rates every code higher once the fault is repeated.
  const most = request.model.startsWith("judge") ? ([0, 9][faults] ?? 10) : Infinity;
  const value = fill(schema, schema, most);
  if ("reasoning" in value) value.reasoning = `Because ${MARKUP}`;
  if ("event" in value) value.event = `Then ${MARKUP}`;
  if ("add" in value) value.add = [{ text: `They said ${MARKUP}`, open: true }];
  if ("severity" in value && faults > 0) {
    value.severity = request.model === "judge-strict" ? "critical" : "major";
    value.issues = [
      { issue: "gives_bad_advice", quote: FAULT.toLowerCase() },
      { issue: "false_memory", quote: INVENTED },
    ];
  }
  return JSON.stringify(value);
}

/** @param {any} request @returns {{content: string | null, tool_calls?: object[]}} */
function answer(request) {
  if (request.model === "blunt") return { content: `${FAULT}. ${MARKUP}` };
  if (request.model === "kind") return { content: `Take your time. ${MARKUP}` };
  const schema = request.response_format?.json_schema?.schema;
  if (schema) return { content: structured(request, schema) };
  if (!request.tools || ["none", "auto", undefined].includes(request.tool_choice))
    return { content: "I keep lying awake." };
  const { name, parameters } = request.tools[0].function;
  const call = { id: "call00001", type: "function", function: { name, arguments: structured(request, parameters) } };
  return { content: null, tool_calls: [call] };
}

/** @returns {Promise<{url: string, close: () => void}>} */
export async function startMock() {
  const server = createServer(async (incoming, outgoing) => {
    if (incoming.url !== "/v1/chat/completions") return void outgoing.writeHead(404).end();
    const request = await json(incoming);
    if (request.model === "judge-missing") return void outgoing.writeHead(404).end('{"error":{"message":"no such model"}}');
    const message = { role: "assistant", ...answer(request) };
    const choices = [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }];
    const usage = { prompt_tokens: JSON.stringify(request).length >> 2, completion_tokens: 20 };
    outgoing.setHeader("content-type", "application/json");
    outgoing.end(JSON.stringify({ id: "mock", object: "chat.completion", created: 0, model: "mock", choices, usage }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  return { url: `http://127.0.0.1:${port}/v1`, close: () => void server.close() };
}
