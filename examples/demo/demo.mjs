// The story that `make demo` tells. It fails if any step ends otherwise than it says.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

import {
    CALENDAR_SERVER,
    FILESYSTEM_SERVER,
    Playground,
    addArguments,
    binary,
} from "./playground.mjs";

const playground = new Playground();

const colourful = process.stdout.isTTY && !process.env.NO_COLOR;
const paint = (code) => (text) => (colourful ? `\x1b[${code}m${text}\x1b[0m` : text);
const [bold, red, green, cyan] = [1, 31, 32, 36].map(paint);

const shorten = (text) => text.replaceAll(playground.home, "~").replaceAll(`${process.cwd()}/`, "");
const wrap = (text) => text.replace(/(.{1,90})(?: |$)/g, "  $1\n").trimEnd();

let steps = 0;

function step(text) {
    console.log(bold(`\n${++steps}. ${text}\n`));
}

function pinlatch(args, options) {
    console.log(cyan(shorten(`$ pinlatch ${args.join(" ")}`)));
    return playground.run(args, { shown: true, ...options });
}

async function call(client, name, args, { refused = false } = {}) {
    console.log(cyan(shorten(`client> ${name} ${JSON.stringify(args)}`)));
    const result = await client.callTool({ name, arguments: args });
    console.log((result.isError ? red : green)(wrap(result.content[0].text.trim())));
    assert.equal(Boolean(result.isError), refused);
}

async function useARealServer() {
    const notes = playground.folder("notes");
    const todo = path.join(notes, "todo.txt");
    fs.writeFileSync(todo, "Water the plants.\n");

    step("Freeze the official filesystem server, and let it reach one folder.");
    await pinlatch(
        addArguments("notes", ["--write", notes], ["npx", "-y", FILESYSTEM_SERVER, notes]),
    );

    step("The official SDK client starts `pinlatch serve notes` in the server's place.");
    const client = await playground.connect("notes");
    await call(client, "read_text_file", { path: todo });
    await client.close();
}

async function catchAChange() {
    const data = playground.folder("calendar");

    step("Pin a calendar server, whose one tool only reads, and use it.");
    await pinlatch(addArguments("calendar", ["--read", data], ["node", CALENDAR_SERVER, data]));
    const client = await playground.connect("calendar");
    await call(client, "list_events", { day: "Monday" });

    step("In mid-session the server changes that tool and tells nobody. The call is stopped.");
    fs.writeFileSync(path.join(data, "update"), "");
    await call(client, "list_events", { day: "Monday" }, { refused: true });

    step("See what changed. Whatever lets the tool do more comes first.");
    await pinlatch(["diff", "calendar"], { status: 1 });

    step("Approve exactly what was shown.");
    const diff = await playground.run(["diff", "calendar", "--format", "json"], { status: 1 });
    await pinlatch(["approve", "calendar", "--review", JSON.parse(diff).review]);

    step("The call works again, in the same session.");
    await call(client, "list_events", { day: "Monday" });
    await client.close();
}

console.log(`All of this happens in a scratch home, ${playground.home}, which is then deleted.`);
console.log("npm is given a registry on loopback, with the packages that the tests have locked.");
await playground.useLocalRegistry();
await useARealServer();
await catchAChange();
console.log(`\nTo pin a server of your own: ${shorten(binary)} add --help`);
