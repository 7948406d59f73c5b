//! The plot: a panel for each scheduler, with a bar for each frame against the deadline.

use std::time::Duration;

use crate::replay::{BUDGET, FRAMES, Outcome, TASKS};
use crate::support::commas;

/// The first so many frames are drawn. The figures beside them are for all.
const SHOWN: usize = 280;
const WIDTH: f64 = 900.0;
const LEFT: f64 = 52.0;
const RIGHT: f64 = 892.0;
const TOP: f64 = 30.0;
/// The height of a panel's bars, and of the whole panel with its heading.
const BARS: f64 = 140.0;
const PANEL: f64 = 186.0;

// There is no background, and these mid tones read on both light and dark pages.
const INK: &str = "#747d88";
const ON_TIME: &str = "#3b8fd9";
const LATE: &str = "#e8590c";

fn millis(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

pub fn svg(load: &str, panels: &[(&str, Outcome)]) -> String {
    let load = load.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let height = TOP + PANEL * panels.len() as f64;
    // The panels share a scale, and no bar goes off it.
    let shown = panels.iter().flat_map(|(_, outcome)| &outcome.frames[..SHOWN]);
    let ceiling = millis(shown.map(|frame| frame.elapsed).fold(BUDGET, Duration::max));
    let key = |x: f64, colour, text| {
        format!(
            r#"<rect x="{x}" y="8" width="11" height="11" rx="2" fill="{colour}"/><text x="{}" y="18">{text}</text>"#,
            x + 16.0
        )
    };
    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" height="{height}" role="img" font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="{INK}">
<title>Time per frame against a deadline of {BUDGET:?}, on the recorded load “{load}”</title>
<text x="{LEFT}" y="18">{TASKS} tasks replay the recorded load “{load}”. The first {SHOWN} of {} frames.</text>"#,
            commas(FRAMES),
        ),
        key(RIGHT - 270.0, ON_TIME, "in the budget"),
        key(RIGHT - 145.0, LATE, "past the deadline"),
    ];
    for (index, (name, outcome)) in panels.iter().enumerate() {
        svg.push(panel(name, outcome, TOP + PANEL * index as f64, ceiling));
    }
    svg.push("</svg>\n".into());
    svg.join("\n")
}

fn panel(name: &str, outcome: &Outcome, top: f64, ceiling: f64) -> String {
    let (heading, floor) = (top + 24.0, top + 34.0 + BARS);
    let y = |time| floor - BARS * millis(time) / ceiling;
    let (deadline, pitch) = (y(BUDGET), (RIGHT - LEFT) / SHOWN as f64);

    let (mut within, mut past) = (String::new(), String::new());
    for (index, frame) in outcome.frames[..SHOWN].iter().enumerate() {
        let x = LEFT + pitch * (index as f64 + 0.5);
        within += &format!("M{x:.1} {floor}V{:.1}", y(frame.elapsed.min(BUDGET)));
        if frame.elapsed > BUDGET {
            past += &format!("M{x:.1} {deadline:.1}V{:.1}", y(frame.elapsed));
        }
    }
    format!(
        r#"<text x="{LEFT}" y="{heading}" font-size="17" font-weight="700">{name}</text>
<text x="{RIGHT}" y="{heading}" text-anchor="end"><tspan font-weight="700">{late:.1}% of frames late</tspan> · p99 overrun {overrun:.2} ms · {used:.0}% of the budget used</text>
<path d="{within}" stroke="{ON_TIME}" stroke-width="{pitch}" opacity="0.7"/>
<path d="{past}" stroke="{LATE}" stroke-width="{pitch}"/>
<path d="M{LEFT} {deadline:.1}H{RIGHT}" stroke="{INK}"/>
<text x="{label}" y="{deadline:.1}" dy="4" text-anchor="end">{budget} ms</text>
<text x="{label}" y="{floor}" dy="4" text-anchor="end">0</text>"#,
        late = 100.0 * outcome.late(),
        overrun = millis(outcome.p99_overrun()),
        used = 100.0 * outcome.used(),
        label = LEFT - 6.0,
        budget = millis(BUDGET),
    )
}
