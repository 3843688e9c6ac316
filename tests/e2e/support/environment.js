// What the tests are told by whoever runs them.
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("../../..", import.meta.url));
const { PINLATCH, PINLATCH_SANITIZED, PINLATCH_TEST_DATA } = process.env;

export const binary = path.resolve(root, PINLATCH || "build/pinlatch");
export const sanitized = PINLATCH_SANITIZED === "1";

export const source = (name) => path.join(root, name);
export const fixture = (name) => path.join(root, "tests/fixtures", name);
export const installed = (name) => path.join(root, "tests/node_modules", name);
export const testData = (name) => path.resolve(root, PINLATCH_TEST_DATA, name);

/** The options of a test that shows the sanitizers nothing that others do not. */
export const plainOnly = { skip: sanitized && "it runs in the plain build" };

/** The options of a test that calls testData(). */
export const needsData = { skip: !PINLATCH_TEST_DATA && "PINLATCH_TEST_DATA is not set" };
