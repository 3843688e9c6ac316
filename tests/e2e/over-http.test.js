// The gateway's own tests again, from the same source, with the server behind a URL.
import { hostEveryServer } from "./support/calendar.js";

hostEveryServer();

const { describe } = await import("node:test");
for (const name of ["definitions", "arguments", "values", "recheck", "methods", "messages"])
    describe(`${name}, over HTTP`, () => import(`./${name}.test.js`));
