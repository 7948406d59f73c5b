// Plays the macroquad example in a real Chromium, served by the example's own `run-web`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";

import { PATIENCE_MS, TARGET, TIMING, mostTries, serve } from "./chromium.mjs";

const BUDGET_US = 2000;
const CLOCK_STEP_US = 100;

const open = await serve("examples/macroquad/run-web", "0");

test("files load, and terrain streams in with the budget on and off, with no error", { timeout: PATIENCE_MS }, async (t) => {
  const { page, errors, lines } = await open(t, { width: 960, height: 600 });

  /** Prints the game's log up to a line that begins with `start`, and returns that. */
  async function logged(start) {
    for (;;) {
      assert.deepEqual(errors, []);
      const line = lines.shift();
      if (line === undefined) await setTimeout(100, null, { signal: t.signal });
      else console.log(line);
      if (line?.startsWith(start)) return line;
    }
  }

  async function play(mode, claim, holds) {
    await logged("built ");
    if (!TIMING) return;
    await mostTries(claim, async () => {
      const [, median, p75] = (await logged(`budget ${mode}: `)).match(/median (\d+) µs, p75 (\d+) µs/);
      return holds(Number(median), Number(p75));
    });
  }

  async function turnBudget(mode) {
    await page.press("canvas", "b");
    await logged(`turned the budget ${mode}`);
  }

  const kept = (median, p75) => median > BUDGET_US / 2 && p75 <= BUDGET_US + CLOCK_STEP_US;
  // These come from the server, frames after a task asked for them. The sound needs miniquad's plugin.
  await logged("loaded plane.png, 32 pixels wide");
  await logged("loaded click.wav");
  await play("on", "the budget was used and kept", kept);
  await turnBudget("off");
  await play("off", "the work needed a budget", (median) => median > 2 * BUDGET_US);
  await turnBudget("on");
  await play("on", "the budget was used and kept", kept);

  const path = `${TARGET}/macroquad-web.png`;
  await page.screenshot({ path });
  // The panel and the text alone have a few dozen colours; lit terrain has hundreds.
  const colours = Number(execFileSync("identify", ["-format", "%k", path]));
  assert(colours > 500, `the page has only ${colours} colours, so no terrain was drawn`);
  assert.deepEqual(errors, []);
});
