// Locks the packages of servers again, at the versions in their rows. Usage: lock.js [NAME...]
import { chooseRows } from "./rows/index.js";
import { lock } from "./support/packages.js";

for (const row of chooseRows(process.argv.slice(2)))
    console.log(`${row.name}: ${await lock(row)} packages`);
