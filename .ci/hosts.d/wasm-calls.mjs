// Runs each export of the wasm-calls package in a real Chromium.

import assert from "node:assert/strict";
import { test } from "node:test";

import { PATIENCE_MS, TARGET, serve } from "./chromium.mjs";

const SITE = `${TARGET}/calls-site`;

const REFUSALS = {
  refuses_worker_threads: "WebAssembly cannot start threads",
  refuses_block_on_that_must_sleep: "`block_on` cannot sleep on WebAssembly",
  refuses_block_on_that_nothing_can_wake: "`block_on` cannot",
  refuses_flush_that_must_wait: "`flush` cannot wait for an external pool on WebAssembly",
};

const exported = await import(`${SITE}/wasm_calls.js`);
const names = Object.keys(exported).filter((name) => name.includes("_"));
assert.deepEqual(names.filter((name) => name.startsWith("refuses_")), Object.keys(REFUSALS).sort());

const open = await serve("python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "--directory", SITE, "0");

/** Calls one export of wasm-calls in a page of its own, as a trap leaves an instance unusable. */
async function call(t, name) {
  const { page, errors } = await open(t);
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
  test(name.replaceAll("_", " "), { timeout: PATIENCE_MS }, async (t) => {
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
