//! The plot: a panel for each run, and a bar for each frame.

use super::{millis, percentile};
use crate::play::Run;

const WIDTH: f64 = 900.0;
const LEFT: f64 = 52.0;
const PLOT_WIDTH: f64 = 840.0;
const TOP: f64 = 34.0;
/// The height of a panel's bars, and of the whole panel with its heading.
const BARS: f64 = 112.0;
const PANEL: f64 = 160.0;
/// Longer games put several frames in a bar, which shows the worst of them.
const MAX_BARS: usize = 840;

// There is no background, and these mid tones read on both light and dark pages.
const INK: &str = "#747d88";
const ON_TIME: &str = "#3b8fd9";
const LATE: &str = "#e8590c";

pub fn plot(runs: &[Run]) -> String {
    let (frames, budget) = (runs[0].timing.frame_times.len(), millis(runs[0].timing.budget));
    let (bottom, right) = (TOP + PANEL * runs.len() as f64, LEFT + PLOT_WIDTH);
    let height = bottom + 14.0;
    let mut svg = vec![format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">
<title>Time per frame against a budget of {budget} ms, in one game played three ways</title>
<text x="{LEFT}" y="18">Main-thread time in each frame of the same game. The top scale is ten times the others.</text>
<rect x="{0}" y="8" width="11" height="11" rx="2" fill="{ON_TIME}"/><text x="{1}" y="18">on time</text>
<rect x="{2}" y="8" width="11" height="11" rx="2" fill="{LATE}"/><text x="{3}" y="18">late</text>
<path d="M{4} 13.5h21" stroke="{INK}" stroke-width="1.25" stroke-dasharray="5 3"/><text x="{5}" y="18">budget</text>"#,
        right - 202.0,
        right - 186.0,
        right - 128.0,
        right - 112.0,
        right - 74.0,
        right - 47.0,
    )];
    for (index, run) in runs.iter().enumerate() {
        // The two that keep a budget share a scale. On it, the first would be a solid wall.
        let ceiling = budget * if index == 0 { 20.0 } else { 2.0 };
        svg.push(panel(run, TOP + PANEL * index as f64, ceiling));
    }
    let step = 60 * frames.div_ceil(600);
    svg.extend((0..frames).step_by(step).map(|frame| {
        let (x, y) = (LEFT + PLOT_WIDTH * frame as f64 / frames as f64, bottom + 6.0);
        format!(r#"<text x="{x:.1}" y="{y}" text-anchor="middle">{} s</text>"#, frame / 60)
    }));
    svg.push("</svg>\n".into());
    svg.join("\n")
}

fn panel(run: &Run, top: f64, ceiling: f64) -> String {
    let (heading, floor, right) = (top + 20.0, top + 36.0 + BARS, LEFT + PLOT_WIDTH);
    let y = |ms: f64| floor - BARS * (ms / ceiling).min(1.0);
    let [p99, worst] =
        [99, 100].map(|p| percentile(&run.timing.frame_times, p).map_or(0.0, millis));
    let mut svg = vec![format!(
        r#"<text x="{LEFT}" y="{heading}" font-size="17" font-weight="700">{}</text>
<text x="{right}" y="{heading}" text-anchor="end"><tspan font-weight="700">{} of {} frames late</tspan> · p99 {p99:.2} ms · worst {worst:.2} ms</text>"#,
        run.name,
        run.timing.overruns().len(),
        run.timing.frame_times.len(),
    )];
    svg.extend([0.0, ceiling / 2.0, ceiling].map(|ms| {
        format!(
            r#"<path d="M{LEFT} {0}H{right}" stroke="{INK}" opacity="0.25"/><text x="{1}" y="{0}" dy="4" text-anchor="end">{2} ms</text>"#,
            y(ms),
            LEFT - 6.0,
            ms as f32,
        )
    }));

    let bars = run.timing.frame_times.chunks(run.timing.frame_times.len().div_ceil(MAX_BARS));
    let width = PLOT_WIDTH / bars.len() as f64;
    let (mut on_time, mut late) = (String::new(), String::new());
    for (index, &time) in bars.filter_map(|frames| frames.iter().max()).enumerate() {
        let (x, top) = (LEFT + width * index as f64, y(millis(time)));
        let path = if time > run.timing.budget { &mut late } else { &mut on_time };
        *path += &format!("M{x:.1} {floor}V{top:.1}h{width:.1}V{floor}z");
        if millis(time) > ceiling {
            // An arrowhead marks a bar that goes off the scale.
            *path += &format!("M{:.1} {top}l4-7 4 7z", x + width / 2.0 - 4.0);
        }
    }
    svg.push(format!(
        r#"<path d="{on_time}" fill="{ON_TIME}"/>
<path d="{late}" fill="{LATE}"/>
<path d="M{LEFT} {}H{right}" stroke="{INK}" stroke-width="1.25" stroke-dasharray="5 3"/>"#,
        y(millis(run.timing.budget)),
    ));
    svg.join("\n")
}
