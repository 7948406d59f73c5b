import init, { Demo } from "./framewise_browser.js";

const BUDGET_MS = 2;
const GRAPH_TOP_MS = 16;
const GRAPH_FRAMES = 300;

const [status, budget, restart, picture, graph] =
  ["status", "budget", "restart", "picture", "graph"].map((id) => document.getElementById(id));

await init();
let demo = Demo.start();
/** Each frame of the latest run: how long its tick took, and whether it had a budget. */
export let ticks = [];

restart.onclick = () => {
  demo.free(); // drops the executor, and its tasks with it
  demo = Demo.start();
  ticks = [];
  status.textContent = "Starting";
};

requestAnimationFrame(function frame() {
  if (!demo.finished()) {
    const budgeted = budget.checked;
    const start = performance.now();
    demo.frame(budgeted ? BUDGET_MS * 1000 : undefined);
    ticks.push({ ms: performance.now() - start, budgeted });

    const pixels = new Uint8ClampedArray(demo.pixels().buffer);
    picture.getContext("2d").putImageData(new ImageData(pixels, picture.width), 0, 0);
    status.textContent = demo.status();
    drawGraph();
  }
  requestAnimationFrame(frame);
});

function drawGraph() {
  const pen = graph.getContext("2d");
  const left = 40;
  const bar = (graph.width - left) / GRAPH_FRAMES;
  const y = (ms) => graph.height - (Math.min(ms, GRAPH_TOP_MS) / GRAPH_TOP_MS) * (graph.height - 10);

  pen.clearRect(0, 0, graph.width, graph.height);
  ticks.slice(-GRAPH_FRAMES).forEach(({ ms, budgeted }, i) => {
    pen.fillStyle = budgeted ? "#5fd49a" : "#ff8a5c";
    pen.fillRect(left + i * bar, y(ms), bar, graph.height);
  });
  for (const ms of [BUDGET_MS, GRAPH_TOP_MS / 2, GRAPH_TOP_MS]) {
    pen.fillStyle = ms === BUDGET_MS ? "#d5dceb" : "#7b8496";
    pen.fillRect(left, Math.round(y(ms)) - 1, graph.width, 1);
    pen.fillText(`${ms} ms`, 4, y(ms) + 3);
  }
}
