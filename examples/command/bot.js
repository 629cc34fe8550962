// A counsellor in any language: read one JSON request a line, and write one JSON answer a line.
// Standard output is only for answers, so log with console.error.

/** @typedef {{id: string, message: string, state: number | null}} Request The fields used here. */
/** @typedef {{id: string, text: string | string[], state: number}} Answer */

/** @type {(request: Request) => Answer} */
function reply(request) {
  const replies = request.state ?? 0;
  const question = replies === 0 ? "What brings you here?" : "What is that like for you?";
  return { id: request.id, text: [`You said: "${request.message}"`, question], state: replies + 1 };
}

// Requests are split on "\n" alone. Some versions of readline also split on U+2028, which a message may hold.
let unfinished = "";
process.stdin.setEncoding("utf8").on("data", (chunk) => {
  const lines = (unfinished + chunk).split("\n");
  unfinished = lines.pop() ?? "";
  for (const line of lines) console.log(JSON.stringify(reply(JSON.parse(line))));
});
