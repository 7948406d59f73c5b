// Plays the browser example in a real Chromium, served by the example's own `run`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { TARGET, TIMING, mostTries, serve } from "./chromium.mjs";

const BUDGET_MS = 2;
// A try has to keep the budget in three quarters of all its busy frames, and in 95% of a stretch of
// this many that fill it.
const STRETCH = 60;

const open = await serve("examples/browser/run", "0");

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

test("the page finishes the same picture with the budget on and off, with no error", async (t) => {
  const { page, errors } = await open(t);
  t.after(() => assert.deepEqual(errors, []));
  await page.waitForFunction(() => document.getElementById("status").textContent !== "Loading");

  const off = await play(page, false);
  assert(off.colours > 100, "the picture is blank");

  async function playBudgeted() {
    const on = await play(page, true);
    assert(on.picture === off.picture, "the budget changed the picture");
    // The views wait for a second and a half of game time in all, however long the frames take.
    assert.match(on.status, /^Done \([1-9]\d* s\)$/, "the timer never fired");
    return on.busy;
  }

  if (TIMING) {
    const step = await page.evaluate(clockStep);
    console.log(`the clock's step is ${step} ms`);
    assert(step <= BUDGET_MS / 10, "the clock is too coarse to judge the budget by");
    assert(percentile(off.busy, 50) > 4 * BUDGET_MS, "the work is too light to need a budget");
    await mostTries("the budget was kept", async () => keepsBudget(await playBudgeted(), step));
  } else {
    await playBudgeted();
  }
  await page.screenshot({ path: `${TARGET}/browser.png` });
});
