// Bun runs this before `opencode acp`, to require a password on the HTTP port without putting it in the environment.
// OpenCode takes a password only from OPENCODE_SERVER_PASSWORD, which every child process inherits, a config can read
// as {env:...}, and `ps` shows. A plugin cannot remove it in time, because plugins load after the config.
import { timingSafeEqual } from "node:crypto";
import { readSync } from "node:fs";
import { Server } from "node:http";

// OpenCode rejects this option, so it exits before it opens the port unless this script has run.
const PRELOAD_OPTION = "--twodials-preload";

/** Reads the JSON on stdin's first line, one byte at a time because the rest belongs to OpenCode. */
function readPassword() {
  const byte = Buffer.alloc(1);
  let line = "";
  while (readSync(0, byte) === 1) {
    if (byte.toString() === "\n") return JSON.parse(line).password;
    line += byte.toString();
  }
  throw new Error("stdin ended before the port password");
}

/**
 * Returns `password` to the first read of OPENCODE_SERVER_PASSWORD only. OpenCode makes that read as it imports its
 * modules, before any config, and retains the value for its ACP and plugin clients, which call the port.
 */
function providePasswordOnce(password) {
  const environment = process.env;
  process.env = new Proxy(environment, {
    get(_, name) {
      if (name !== "OPENCODE_SERVER_PASSWORD" || process.env === environment) return environment[name];
      process.env = environment;
      return password;
    },
    set: (_, name, value) => Reflect.set(environment, name, value),
  });
}

function isAuthorized(request, password) {
  const expected = Buffer.from(`Basic ${btoa(`opencode:${password}`)}`);
  const actual = Buffer.from(request.headers.authorization ?? "");
  return actual.length === expected.length && timingSafeEqual(actual, expected);
}

/** Makes `server` answer 401 to each request that lacks `password`, before OpenCode's handlers see it. */
function requirePassword(server, password) {
  const emit = server.emit;
  server.emit = (event, ...args) => {
    const [request, output] = args;
    if (event === "request" && !isAuthorized(request, password)) {
      output.writeHead(401).end();
      return true;
    }
    if (event === "upgrade" && !isAuthorized(request, password)) {
      output.end("HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n");
      return true;
    }
    return emit.call(server, event, ...args);
  };
}

/** Servers on other ports than `port`, such as those for OAuth callbacks, are unaffected. */
function protectPort(port, password) {
  const listen = Server.prototype.listen;
  Server.prototype.listen = function (...args) {
    if (args[0]?.port === port) requirePassword(this, password);
    return listen.apply(this, args);
  };
}

// A launcher script that runs on Bun gets the same arguments, and must pass them on to OpenCode's compiled executable.
const isOpenCode = Bun.isMainThread && Bun.main.startsWith("/$bunfs/");
if (isOpenCode && process.argv.includes(PRELOAD_OPTION)) {
  delete process.env.BUN_INSPECT_PRELOAD;
  delete process.env.OPENCODE_SERVER_PASSWORD; // if inherited, these two would conflict with `password`
  delete process.env.OPENCODE_SERVER_USERNAME;
  const portOption = process.argv.findLast((arg) => arg.startsWith("--port="));
  const password = readPassword();
  protectPort(Number(portOption.slice("--port=".length)), password);
  providePasswordOnce(password);
  process.argv.splice(process.argv.indexOf(PRELOAD_OPTION), 1);
}
