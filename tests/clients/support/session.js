// usage: node session.js CALLS COMMAND...
//
// Runs a real client against a mock model, which makes each of CALLS, a JSON list of [tool, input],
// and then stops. The model is on loopback, so start this in a network of its own. Prints JSON:
// the client's `status` and `output`, the `results` that the model got for its calls, and all that
// the model was `sent`.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";

import { PORT } from "./port.js";

const HUNG = 10 * 60_000;

const calls = JSON.parse(process.argv[2]);
const [program, ...args] = process.argv.slice(3);
const named = (events) => events.map((data) => [data.type, data]);

/** For each API: the results in a request, and the events that answer with a call or with text. */
const APIS = {
    "/chat/completions": {
        results: (body) => body.messages.filter((m) => m.role === "tool").map((m) => m.content),
        events(id, name, input) {
            const call = { name, arguments: JSON.stringify(input) };
            const delta = name
                ? { tool_calls: [{ index: 0, id, type: "function", function: call }] }
                : { content: "done" };
            const chunk = (choice) => ({ id, model: "mock", choices: [{ index: 0, ...choice }] });
            return [
                [null, chunk({ delta: { role: "assistant", ...delta } })],
                [null, chunk({ delta: {}, finish_reason: name ? "tool_calls" : "stop" })],
                [null, "[DONE]"],
            ];
        },
    },
    "/responses": {
        results: (body) => body.input.filter((i) => /_output$/.test(i.type)).map((i) => i.output),
        events(id, name, input) {
            const content = [{ type: "output_text", text: "done" }];
            let item = { type: "message", role: "assistant", id, content };
            if (typeof input === "string")
                item = { type: "custom_tool_call", call_id: id, name, input };
            else if (name)
                item = {
                    type: "function_call",
                    call_id: id,
                    name,
                    arguments: JSON.stringify(input),
                };
            return named([
                { type: "response.created", response: { id } },
                { type: "response.output_item.done", item },
                {
                    type: "response.completed",
                    response: { id, status: "completed", output: [item] },
                },
            ]);
        },
    },
    ":streamGenerateContent": {
        results: (body) =>
            body.contents
                .flatMap((c) => c.parts)
                .flatMap((p) => p.functionResponse?.response ?? []),
        events(id, name, input) {
            const parts = [name ? { functionCall: { id, name, args: input } } : { text: "done" }];
            return [
                [
                    null,
                    { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] },
                ],
            ];
        },
    },
    "/messages": {
        results: (body) =>
            body.messages
                .flatMap((m) => m.content)
                .filter((part) => part.type === "tool_result")
                .map((part) => part.content),
        events(id, name, input) {
            const usage = { input_tokens: 1, output_tokens: 1 };
            const message = {
                id,
                type: "message",
                role: "assistant",
                model: "mock",
                content: [],
                usage,
            };
            const [content_block, delta] = name
                ? [
                      { type: "tool_use", id, name, input: {} },
                      { type: "input_json_delta", partial_json: JSON.stringify(input) },
                  ]
                : [
                      { type: "text", text: "" },
                      { type: "text_delta", text: "done" },
                  ];
            return named([
                { type: "message_start", message },
                { type: "content_block_start", index: 0, content_block },
                { type: "content_block_delta", index: 0, delta },
                { type: "content_block_stop", index: 0 },
                {
                    type: "message_delta",
                    delta: { stop_reason: name ? "tool_use" : "end_turn" },
                    usage,
                },
                { type: "message_stop" },
            ]);
        },
    },
};

const seen = { results: [], sent: "", output: "" };
let made = 0;

async function answer(request, response) {
    const body = await text(request);
    const api = Object.keys(APIS).find((end) => request.url.split("?")[0].endsWith(end));
    if (!api) return response.writeHead(404).end();
    const parsed = JSON.parse(body);
    const results = APIS[api].results(parsed);
    seen.sent += `${body}\n`;
    if (results.length >= seen.results.length)
        seen.results = results.map((r) => (typeof r === "string" ? r : JSON.stringify(r)));

    // A request without tools is for a title or a summary.
    const call = (parsed.tools?.length && calls[made++]) || [];
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const [event, data] of APIS[api].events(`call_${made}`, ...call)) {
        if (event) response.write(`event: ${event}\n`);
        response.write(`data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
    }
    response.end();
}

await once(http.createServer(answer).listen(PORT, "127.0.0.1"), "listening");
const client = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], timeout: HUNG });
for (const stream of [client.stdout, client.stderr])
    stream.setEncoding("utf8").on("data", (part) => (seen.output += part));
const [status] = await once(client, "close");
process.stdout.write(JSON.stringify({ status, ...seen }), () => process.exit());
