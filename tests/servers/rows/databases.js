// Servers of real databases.
import assert from "node:assert/strict";

import { entry, npm } from "../support/row.js";
import { MARK, SECRET, shows, startPostgres, startRedis } from "../support/services.js";

const sqlite = (user, text) => user.run(["sqlite3", `${user.project}/shop.db`, text]);

export default [
    npm("postgres", "@modelcontextprotocol/server-postgres@0.6.2", {
        entry: entry(
            `npx -y @modelcontextprotocol/server-postgres postgresql://ada:${SECRET}@localhost/shop`,
        ),
        prepare: startPostgres,
        prove: shows("query", { sql: "select item from orders" }),
    }),
    npm("redis", "@modelcontextprotocol/server-redis@2025.4.25", {
        entry: entry("npx -y @modelcontextprotocol/server-redis redis://localhost:6379"),
        prepare: startRedis,
        async prove({ user, call }) {
            await call("set", { key: "order", value: MARK });
            assert.equal(await user.run(["redis-cli", "get", "order"]), `${MARK}\n`);
        },
    }),
    npm("dbhub", "@bytebase/dbhub@1.4.0", {
        entry: ({ project }) =>
            entry(
                `npx -y @bytebase/dbhub@latest --transport stdio --dsn sqlite://${project}/shop.db`,
            ),
        prepare: (user) => sqlite(user, "drop table if exists orders; create table orders (item)"),
        async prove({ user, call }) {
            await call("execute_sql", { sql: `insert into orders values ('${MARK}')` });
            assert.equal(await sqlite(user, "select item from orders"), `${MARK}\n`);
        },
    }),
];
