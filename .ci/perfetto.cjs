// Run by .ci/perfetto. Perfetto drops a malformed event without a word, so this asks its query
// engine for each thing that should be there.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { chromium } = require("playwright-core");

const [ui, traceFile, frames, screenshot] = process.argv.slice(2);
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm" };
const DIALOG = ".pf-modal-dialog";
const SLICES = "slice s join thread_track tt on s.track_id = tt.id join thread t using (utid)";

async function serve() {
  const server = http.createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    // This build of the UI loads /localtrace by itself, if /vizviewer_info answers.
    if (pathname === "/vizviewer_info") return response.end("{}");
    const files = { "/": path.join(ui, "index.html"), "/localtrace": traceFile };
    const file = files[pathname] ?? path.join(ui, pathname);
    fs.readFile(file, (error, body) => {
      const type = TYPES[path.extname(file)] ?? "application/octet-stream";
      response.writeHead(error ? 404 : 200, { "content-type": type }).end(body);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function open(browser, origin) {
  const context = await browser.newContext({
    viewport: { width: 1200, height: 730 },
    deviceScaleFactor: 1.5,
    serviceWorkers: "block",
  });
  // The UI looks for analytics and for a local trace processor. It gets only our server.
  await context.route((url) => url.origin !== origin, (route) => route.abort());
  await context.routeWebSocket(/./, (socket) => socket.close());
  await context.addInitScript(() => localStorage.setItem("cookieAck", "true"));
  const page = await context.newPage();
  page.setDefaultTimeout(180_000);
  await page.goto(origin);
  // A trace that cannot be loaded brings up a dialog.
  const done = (dialog) => document.querySelector(dialog) || (window.app?.trace && !app.isLoadingTrace);
  await page.waitForFunction(done, DIALOG, { polling: 200 });
  assert.deepEqual(await page.locator(DIALOG).allInnerTexts(), [], "the UI shows an error");
  return page;
}

// Gives rows as arrays, with integers as numbers.
function query(page, sql) {
  return page.evaluate(async (sql) => {
    const result = await app.trace.engine.query(sql);
    const rows = [];
    for (const row = result.iter({}); row.valid(); row.next()) {
      const values = result.columns().map((column) => row.get(column));
      rows.push(values.map((value) => (typeof value === "bigint" ? Number(value) : value)));
    }
    return rows;
  }, sql);
}

async function check(page) {
  const expect = async (what, sql, expected) => {
    assert.deepEqual((await query(page, sql)).sort(), expected.sort(), what);
    console.log(`ok: ${what}`);
  };
  const events = JSON.parse(fs.readFileSync(traceFile, "utf8")).traceEvents;
  const tracks = new Map(events.filter((e) => e.name === "thread_name").map((e) => [e.tid, e.args.name]));
  const slices = events.filter((e) => e.ph !== "M");
  const nanos = (micros = 0) => Math.round(micros * 1000);
  const each = (row) => Array.from({ length: Number(frames) }, (_, i) => row(i + 1));

  await expect(
    "the import had no errors and lost no data",
    "select name, value from stats where severity in ('error', 'data_loss') and value > 0",
    [],
  );
  await expect(
    `all ${slices.length} slices of the JSON are there, with their tracks, names and times`,
    `select t.name as track, s.category, s.name, s.ts, s.dur from ${SLICES}`,
    slices.map((e) => [tracks.get(e.tid), e.cat, e.name, nanos(e.ts), nanos(e.dur)]),
  );
  await expect(
    `the flush and each of ${frames} frames are on the executor's track`,
    `select s.name from ${SLICES} where t.name = 'executor' and s.depth = 0
     and (s.name = 'flush' or extract_arg(s.arg_set_id, 'args.frame') <= ${frames})`,
    [["flush"], ...each((frame) => [`frame ${frame}`])],
  );
  await expect(
    "each frame has a deadline, marked as missed only if the frame ended after it",
    `with d as materialized (
       select extract_arg(s.arg_set_id, 'args.frame') as frame, s.name, s.ts
       from ${SLICES} where t.name = 'deadlines')
     select frame, d.name = iif(f.ts + f.dur > d.ts, 'missed deadline', 'deadline') as right_name
     from d join slice f on f.name = 'frame ' || frame where frame <= ${frames}`,
    each((frame) => [frame, 1]),
  );
  await expect(
    "every system has named turns, all nested in ticks",
    `select distinct s.name, p.category from slice s left join slice p on s.parent_id = p.id
     where s.category = 'turn'`,
    ["agents", "autosave", "dig", "find path", "focus", "load tile", "projectiles", "remesh", "sky", "streaming"]
      .map((name) => [name, "tick"]),
  );
  await expect(
    "every turn gives two lines in the game's own files",
    `select distinct extract_arg(arg_set_id, 'args.spawned_at') glob '*voxel_world/systems/*.rs:[1-9]*' as a,
     extract_arg(arg_set_id, 'args.resumed_at') glob '*voxel_world/systems/*.rs:[1-9]*' as b
     from slice where category = 'turn'`,
    [[1, 1]],
  );
  await expect(
    "jobs are named, and on workers' tracks",
    `select distinct s.name, t.name glob 'framewise-*' as on_worker, s.depth from ${SLICES}
     where s.category = 'job'`,
    ["autosave", "generate", "mesh"].map((name) => [name, 1, 0]),
  );
}

// Lets the tracks draw. On a busy machine the UI may never call itself idle.
async function settle(page) {
  await Promise.race([page.evaluate(() => waitForPerfettoIdle()).catch(() => {}), page.waitForTimeout(10_000)]);
}

// Shows the full, punctual frame with the most kinds of turn wide enough to read, beside a job.
async function photograph(page) {
  const [frame] = await query(
    page,
    `select f.id, f.ts from slice f join slice s on s.parent_id = f.id
     where f.name glob 'frame *' and f.dur between 1.7e6 and 2e6 and s.dur > 110e3
     and exists (select 1 from slice j where j.category = 'job' and j.ts between f.ts and f.ts + 1e6)
     group by f.id order by count(distinct s.name) desc, count(*) desc limit 1`,
  );
  assert.ok(frame, "no frame is both full and on time, so there is nothing to show");
  await settle(page);
  const [[turn]] = await query(page, `select id from slice where parent_id = ${frame[0]} order by dur desc`);
  await page.evaluate(
    ([start, turn]) => {
      const { trace } = app;
      trace.workspace.flatTracks.forEach((track) => track.expand());
      trace.selection.selectSqlEvent("slice", turn);
      const span = trace.timeline.visibleWindow;
      trace.timeline.updateVisibleTimeHP(span.constructor.fromTime(BigInt(start - 60e3), BigInt(start + 2_140e3)));
    },
    [frame[1], turn],
  );
  await page.getByText("resumed_at").waitFor();
  // Drags the drawer up over the empty space, so that the turn's lines are in view.
  const tab = await page.getByText("Current Selection").boundingBox();
  await page.mouse.move(600, tab.y);
  await page.mouse.down();
  await page.mouse.move(600, 300, { steps: 5 });
  await page.mouse.up();
  await settle(page);
  await page.screenshot({ path: screenshot });
  console.log(`saved ${screenshot}`);
}

async function main() {
  const server = await serve();
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM,
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  try {
    const page = await open(browser, `http://127.0.0.1:${server.address().port}`);
    await check(page);
    if (screenshot) await photograph(page);
  } finally {
    await browser.close();
    server.close();
  }
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
