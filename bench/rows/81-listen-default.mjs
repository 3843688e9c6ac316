// The same with a listing before each call, which calls that wait together share.
import { CALLS } from "../http.mjs";
import { prepare as prepareWith } from "./80-listen.mjs";

export const title = `${CALLS} calls by --listen, each checked`;
export const against = "through mcp-proxy";
export const samples = 11;

export const prepare = (bench) => prepareWith(bench, []);
