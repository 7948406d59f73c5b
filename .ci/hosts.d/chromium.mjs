// What the checks that run in Chromium share. `.ci/hosts` starts them, and sets their variables.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { availableParallelism, loadavg } from "node:os";
import { createInterface } from "node:readline";
import { after } from "node:test";

const { chromium } = createRequire(`${process.cwd()}/target/tools/node/`)("playwright-core");

export const TARGET = process.env.CARGO_TARGET_DIR;
/** Whether to measure real time, and assert on it. */
export const TIMING = Boolean(process.env.TIMING);
/** Only a hang takes this long. */
export const PATIENCE_MS = 600_000;
const TRIES = 5;

/** Starts a server that prints its address, and a browser. Returns a function that opens a page. */
export async function serve(command, ...args) {
  const server = spawn(command, args, { stdio: ["ignore", "pipe", "pipe"] });
  process.on("exit", () => server.kill());
  let log = "";
  server.stderr.on("data", (text) => (log += text));
  const site = await new Promise((resolve, reject) => {
    server.on("exit", () => reject(new Error(`the server stopped:\n${log}`)));
    createInterface(server.stdout).on("line", (line) => {
      const url = line.match(/http:\/\/127\.0\.0\.1:\d+\//);
      if (url) resolve(url[0]);
    });
  });

  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
    timeout: PATIENCE_MS,
  });
  after(async () => {
    await browser.close();
    server.kill();
  });

  return async function open(t, viewport = { width: 720, height: 640 }) {
    const page = await browser.newPage({ viewport });
    t.after(() => page.close());
    page.setDefaultTimeout(PATIENCE_MS);
    const errors = [];
    const lines = [];
    page.on("console", (message) => (message.type() === "error" ? errors : lines).push(message.text()));
    page.on("pageerror", (error) => errors.push(String(error)));
    await page.goto(site);
    return { page, errors, lines };
  };
}

/** Another process can take the core in the middle of any frame, so most tries must pass, not all. */
export async function mostTries(claim, attempt) {
  let met = 0;
  for (let i = 0; i < TRIES; i++) met += await attempt();
  console.log(`${claim}: ${met} of ${TRIES} tries`);
  const load = `${loadavg()[0].toFixed(1)} on ${availableParallelism()} cores`;
  assert(met > TRIES / 2, `${claim} in only ${met} of ${TRIES} tries; the load is ${load}`);
}
