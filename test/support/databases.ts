import { userInfo } from "node:os";
import { delimiter, join } from "node:path";
import { execa } from "execa";
import { onTestFinished, vi } from "vitest";
import { folder } from "./folder.ts";
import { freePort } from "./server.ts";

// Each gives a new, empty database with a `refunds` table, until the test ends. `env` is what its example suite needs.

const PATH = [process.env.MONGODB_BIN, process.env.PATH, "/usr/sbin"].filter(Boolean).join(delimiter);
const run = execa({ env: { PATH } });

async function startServer(program: string, args: string[], isReady: () => Promise<unknown>) {
  const server = run(program, args, { stdout: "ignore", killSignal: "SIGKILL" });
  const ended = server.catch((error) => error);
  onTestFinished(async () => {
    server.kill();
    await ended;
  });
  await Promise.race([vi.waitFor(isReady, { timeout: 90_000, interval: 200 }), server]);
}

export async function sqlite() {
  const file = join(folder(), "shop.db");
  const sql = (text: string) => run("sqlite3", ["-cmd", ".timeout 5000", file, text]);
  await sql("create table refunds (id integer primary key, customer text, amount integer)");
  return {
    env: { SQLITE_FILE: file },
    insert: (customer: string) => sql(`insert into refunds (customer, amount) values ('${customer}', 2000)`),
  };
}

export async function mariadb() {
  const port = await freePort();
  const home = folder({ "client.cnf": `[client]\nhost=127.0.0.1\nport=${port}\nprotocol=tcp\n` });
  const shared = ["--no-defaults", `--datadir=${join(home, "data")}`, `--user=${userInfo().username}`];
  const options = join(home, "client.cnf");
  const sql = (text: string) => run("mariadb", [`--defaults-file=${options}`, "--execute", text]);
  await run("mariadb-install-db", [...shared, "--skip-test-db", "--force"]);
  const listening = [`--port=${port}`, "--bind-address=127.0.0.1", `--socket=${join(home, "socket")}`];
  await startServer("mariadbd", [...shared, ...listening, "--skip-grant-tables"], () => sql("select 1"));
  await sql("create database shop; create table shop.refunds (id serial, customer text, amount integer)");
  return {
    env: { MARIADB_OPTIONS: options },
    insert: (customer: string) => sql(`insert into shop.refunds (customer, amount) values ('${customer}', 2000)`),
  };
}

export async function mongodb() {
  const port = await freePort();
  const url = `mongodb://127.0.0.1:${port}/shop`;
  const insert = (customer: string) =>
    run("mongoimport", [`--uri=${url}`, "--collection=refunds"], { input: JSON.stringify({ customer, amount: 2000 }) });
  const args = ["--dbpath", folder(), "--port", String(port), "--bind_ip", "127.0.0.1", "--nounixsocket"];
  await startServer("mongod", args, () => insert("test_earlier"));
  return { env: { MONGODB_URL: url, PATH }, insert };
}
