// Downloads the wheels of python.test.js, which then runs with no network.
import { fetchPackages } from "../servers/support/packages.js";
import { RELEASES } from "./releases.js";

await fetchPackages(RELEASES);
