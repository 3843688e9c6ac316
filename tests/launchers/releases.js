// Two releases of a real Python server. The older is in tests/servers/pypi.lock, and has no row.
import { chooseRows } from "../servers/rows/index.js";

const [newest] = chooseRows(["time"]);
export const RELEASES = [{ ...newest, name: "time-before", version: "2026.10.10" }, newest];
