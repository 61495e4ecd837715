/** A local stand-in for Anthropic's Messages API. */
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** A reply that thinks first, as the default model may. */
export function saying(text, stop_reason = "end_turn", stop_details = null) {
  const content = [
    { type: "thinking", thinking: "Hmm [1] {}", signature: "" },
    ...(text ? [{ type: "text", text }] : []),
  ];
  return { status: 200, body: { type: "message", role: "assistant", usage: {}, stop_reason, stop_details, content } };
}

function eventsOf({ content, stop_reason, stop_details, ...message }) {
  return [
    { type: "message_start", message: { ...message, content: [] } },
    ...content.flatMap(({ type, ...block }, index) => [
      { type: "content_block_start", index, content_block: { type, [type]: "" } },
      { type: "content_block_delta", index, delta: { type: `${type}_delta`, [type]: block[type] } },
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason, stop_details }, usage: {} },
    { type: "message_stop" },
  ];
}

/** Gives the same reply to every request, until the test ends. */
export async function serveModel({ status, body }) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const sent = await json(request);
    requests.push({ key: request.headers.authorization, ...sent });
    const isStream = sent.stream && status === 200;
    response
      .writeHead(status, { "content-type": isStream ? "text/event-stream" : "application/json", "retry-after-ms": "1" })
      .end(
        isStream
          ? eventsOf(body)
              .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
              .join("")
          : JSON.stringify(body),
      );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, env: { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` } };
}
