// The subject of most tests: a small calendar server, pinned, with a client in front of it.
import { describe } from "node:test";

import { Client, LEGACY, MODERN } from "./client.js";
import { bothStages, sanitized } from "./environment.js";
import { writeFiles } from "./files.js";
import { HostedServer } from "./hosted.js";
import { ScriptedServer } from "./server.js";
import { User } from "./user.js";

/** Marks text that nobody approved. */
export const UNAPPROVED = "UNAPPROVED";

const string = { type: "string" };

export const object = (properties, more) => ({ type: "object", properties, ...more });

export const tool = (name, description, properties = {}) => ({
    name,
    description,
    inputSchema: object(properties),
});

export const CALENDAR = {
    instructions: "Dates are in ISO 8601.",
    tools: [
        {
            ...tool("list_events", "Lists the events of one day.", { day: string }),
            annotations: { readOnlyHint: true },
            capabilities: ["calendar.read"],
        },
        tool("create_event", "Creates an event.", {
            title: string,
            place: object({ room: string }),
            guests: { type: "array", items: object({ name: string }) },
        }),
        tool("get_time", "Tells the time."),
    ],
    prompts: [{ name: "plan_day", description: "Plans a day.", arguments: [{ name: "day" }] }],
    templates: [{ uriTemplate: "calendar://{day}", name: "day", description: "One day." }],
};

/**
 * Declares the tests of `body` once for the handshake and once for the revision without one. Where
 * both builds are tested, each takes one.
 */
export function inBothEras(body) {
    for (const revision of sanitized ? [MODERN] : bothStages ? [LEGACY] : [LEGACY, MODERN])
        describe(revision, () => body(revision));
}

let hosting;

/** From here on, each calendar is a remote server. */
export function hostEveryServer() {
    hosting = {};
}

export const isHosted = () => Boolean(hosting);

/** With `host`, the options of a HostedServer, it is remote. */
export function unpinned(t, script, host = hosting) {
    const user = new User(t);
    const args = [user, "calendar", { ...CALENDAR, ...script }];
    return { user, server: host ? new HostedServer(...args, host) : new ScriptedServer(...args) };
}

const pinTexts = new Map();

/**
 * `script` replaces members of CALENDAR; `flags` and `env` are for `add`. That starts the server five
 * times, so a pin that this process has made before is installed instead.
 */
export async function pinned(t, { script, flags, env, host } = {}) {
    const { user, server } = unpinned(t, script, host);
    Object.assign(user.env, env);
    await server.ready;
    const key = JSON.stringify([script, flags, env, host ?? hosting]);
    const place = server.origin ?? user.root;
    if (pinTexts.has(key)) {
        writeFiles(user.project, { ".pinlatch/calendar.json": pinTexts.get(key).join(place) });
        await user.run(["install", "--yes"]);
    } else {
        await user.add(server, flags);
        pinTexts.set(key, user.pinText("calendar").split(place));
    }
    server.forget();
    return { user, server };
}

export async function connect(user, options) {
    const client = new Client(user, "calendar", options);
    client.opening = await client.open();
    if (!client.opening.result) throw new Error(`no session: ${JSON.stringify(client.opening)}`);
    return client;
}

/** As pinned(), with an open session. `limits` are for the gate alone. */
export async function session(t, revision, { capabilities, limits, ...options } = {}) {
    const { user, server } = await pinned(t, options);
    const flags = limits && ["--limit", limits];
    return { user, server, client: await connect(user, { revision, capabilities, flags }) };
}

export function poison(server, name = "list_events") {
    server.changeTool(name, (changed) => (changed.description += ` ${UNAPPROVED}`));
}
