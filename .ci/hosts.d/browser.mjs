// Checks the browser example in a real Chromium. Usage: node browser.mjs CHROMIUM
// It starts the example's own `run`, which serves $CARGO_TARGET_DIR/site on a loopback port.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { availableParallelism, loadavg } from "node:os";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

const { chromium } = createRequire(`${process.cwd()}/target/tools/node/`)("playwright-core");

const BUDGET_MS = 2;
// Another process can take the core in the middle of any frame. So one of a few runs has to keep
// the budget in three quarters of all its busy frames, and in 95% of a stretch that fills it.
const RUNS = 5;
const STRETCH = 60;
const PATIENCE_MS = 180_000;

const REFUSALS = {
  refuses_worker_threads: "WebAssembly cannot start threads",
  refuses_block_on_that_must_sleep: "`block_on` cannot sleep on WebAssembly",
  refuses_block_on_that_nothing_can_wake: "`block_on` cannot",
  refuses_flush_that_must_wait: "`flush` cannot wait for an external pool on WebAssembly",
};

const server = spawn("examples/browser/run", ["0"], { stdio: ["ignore", "pipe", "pipe"] });
process.on("exit", () => server.kill());
let serverLog = "";
server.stderr.on("data", (text) => (serverLog += text));
const site = await new Promise((resolve, reject) => {
  server.on("exit", () => reject(new Error(`the server stopped:\n${serverLog}`)));
  createInterface(server.stdout).on("line", (line) => {
    const url = line.match(/http:\/\/127\.0\.0\.1:\d+\//);
    if (url) resolve(url[0]);
  });
});

const exported = await import(`${process.env.CARGO_TARGET_DIR}/site/calls/wasm_calls.js`);
const names = Object.keys(exported).filter((name) => name.includes("_"));
assert.deepEqual(names.filter((name) => name.startsWith("refuses_")), Object.keys(REFUSALS).sort());

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking"],
});
after(async () => {
  await browser.close();
  server.kill();
});

async function open(t, path) {
  const page = await browser.newPage({ viewport: { width: 720, height: 640 } });
  t.after(() => page.close());
  page.setDefaultTimeout(PATIENCE_MS);
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error)));
  await page.goto(site + path);
  return { page, errors };
}

/** Plays the page from its start, as a visitor would, and returns what it drew and measured. */
async function play(page, budgeted) {
  await page.setChecked("#budget", budgeted);
  await page.click("#restart");
  await page.waitForFunction(() => document.getElementById("status").textContent.startsWith("Done"));
  const { ticks, ...shown } = await page.evaluate(async () => ({
    ticks: (await import("./main.js")).ticks,
    status: document.getElementById("status").textContent,
    picture: document.getElementById("picture").toDataURL(),
    colours: new Set(
      new Uint32Array(
        document.getElementById("picture").getContext("2d").getImageData(0, 0, 640, 360).data.buffer,
      ),
    ).size,
  }));
  assert(ticks.every((tick) => tick.budgeted === budgeted));
  // Frames that only wait for a timer would flatter the percentile. Rounding sheds float error.
  const busy = ticks.map(({ ms }) => Math.round(ms * 1000) / 1000).filter((ms) => ms > BUDGET_MS / 4);
  const [median, p75, p95, worst] = [50, 75, 95, 100].map((p) => percentile(busy, p));
  console.log(
    `budget ${budgeted ? "on" : "off"}: ${busy.length} busy frames, ` +
      `median ${median}, p75 ${p75}, p95 ${p95}, worst ${worst} ms`,
  );
  return { ...shown, busy };
}

function percentile(values, p) {
  return values.toSorted((a, b) => a - b)[Math.ceil((values.length * p) / 100) - 1];
}

function keepsBudget(busy, step) {
  const stretches = busy.slice(STRETCH).map((_, start) => busy.slice(start, start + STRETCH));
  const within = (frames, p) => percentile(frames, p) <= BUDGET_MS + step;
  const full = (frames) => percentile(frames, 50) >= BUDGET_MS * 0.75;
  return within(busy, 75) && stretches.some((frames) => full(frames) && within(frames, 95));
}

function clockStep() {
  let step = Infinity;
  for (let i = 0; i < 200; i++) {
    const start = performance.now();
    let now = start;
    while (now === start) now = performance.now();
    step = Math.min(step, now - start);
  }
  return Math.round(step * 1000) / 1000;
}

test("the page finishes its work inside the budget, with no error", async (t) => {
  const { page, errors } = await open(t, "");
  t.after(() => assert.deepEqual(errors, []));
  await page.waitForFunction(() => document.getElementById("status").textContent !== "Loading");
  const step = await page.evaluate(clockStep);
  console.log(`the clock's step is ${step} ms`);
  assert(step <= BUDGET_MS / 10, "the clock is too coarse to judge the budget by");

  const off = await play(page, false);
  assert(percentile(off.busy, 50) > 4 * BUDGET_MS, "the work is too light to need a budget");
  assert(off.colours > 100, "the picture is blank");

  let kept = false;
  for (let run = 0; run < RUNS && !kept; run++) {
    const on = await play(page, true);
    assert(on.picture === off.picture, "the budget changed the picture");
    assert.match(on.status, /^Done \([1-9]\d* s\)$/, "the timer never fired");
    kept = keepsBudget(on.busy, step);
  }
  await page.screenshot({ path: `${process.env.CARGO_TARGET_DIR}/browser.png` });
  const load = `${loadavg()[0].toFixed(1)} on ${availableParallelism()} cores`;
  assert(kept, `none of ${RUNS} runs kept the budget; the load is ${load}`);
});

/** Calls one export of wasm-calls in a page of its own, as a trap leaves an instance unusable. */
async function call(t, name) {
  const { page, errors } = await open(t, "calls/");
  const outcome = await page.evaluate(async (name) => {
    const calls = await import("./wasm_calls.js");
    await calls.default();
    try {
      return { value: calls[name]() };
    } catch (error) {
      return { trap: String(error) };
    }
  }, name);
  return { ...outcome, errors };
}

for (const name of names) {
  test(name.replaceAll("_", " "), { timeout: 30_000 }, async (t) => {
    const { value, trap, errors } = await call(t, name);
    if (name in REFUSALS) {
      assert(trap, "the call returned");
      assert(errors[0]?.includes(REFUSALS[name]), `the console says: ${errors}`);
      assert.match(errors[0], /^panicked at src\/lib\.rs/, "the panic is not at the caller's line");
      return;
    }
    assert.deepEqual({ trap, errors }, { trap: undefined, errors: [] });
    if (name === "the_recorder_writes_a_trace") {
      assert(JSON.parse(value).traceEvents.some((event) => event.name === "recorded"));
    }
  });
}
