//! The time that each recent tick took, on the screen and in the log.

use std::collections::VecDeque;
use std::time::Duration;

use macroquad::prelude::*;

use crate::{BUDGET, ON_DESKTOP};

pub const HEIGHT: f32 = 160.0;
const FRAMES: usize = 300;
/// The time at the top of the graph.
const TOP: Duration = Duration::from_millis(16);
/// How many busy frames each line in the log sums up. Idle ones would flatter it.
const LOG_FRAMES: usize = 24;

#[derive(Default)]
pub struct Graph {
    ticks: VecDeque<(Duration, bool)>,
    budgeted: bool,
    unlogged: Vec<Duration>,
}

impl Graph {
    pub fn push(&mut self, elapsed: Duration, budgeted: bool) {
        if self.ticks.len() == FRAMES {
            self.ticks.pop_front();
        }
        self.ticks.push_back((elapsed, budgeted));

        if budgeted != self.budgeted {
            self.budgeted = budgeted;
            self.unlogged.clear();
        }
        if elapsed > BUDGET / 4 {
            self.unlogged.push(elapsed);
        }
        if self.unlogged.len() == LOG_FRAMES {
            self.unlogged.sort();
            let [median, p75, worst] =
                [50, 75, 100].map(|p| self.unlogged[LOG_FRAMES * p / 100 - 1].as_micros());
            let mode = if budgeted { "on" } else { "off" };
            info!("budget {}: median {} µs, p75 {} µs, worst {} µs", mode, median, p75, worst);
            self.unlogged.clear();
        }
    }

    pub fn draw(&self) {
        let [green, orange, pale] = [0x5fd49a, 0xff8a5c, 0xd5dceb].map(Color::from_hex);
        let (width, top, base) = (screen_width(), screen_height() - HEIGHT, screen_height() - 12.0);
        let (left, bar) = (48.0, (width - 60.0) / FRAMES as f32);
        let y = |time: Duration| base - time.min(TOP).div_duration_f32(TOP) * (HEIGHT - 52.0);

        draw_rectangle(0.0, top, width, HEIGHT, Color::from_hex(0x151e2e));
        for (i, &(time, budgeted)) in self.ticks.iter().enumerate() {
            let colour = if budgeted { green } else { orange };
            draw_rectangle(left + i as f32 * bar, y(time), bar, base - y(time), colour);
        }
        for (time, colour) in [(BUDGET, pale), (TOP / 2, DARKGRAY), (TOP, DARKGRAY)] {
            draw_rectangle(left, y(time).round() - 1.0, width - 60.0, 1.0, colour);
            draw_text(format!("{time:>4?}"), 12.0, y(time).round() + 3.0, 16.0, pale);
        }

        let row = top + 22.0;
        draw_text("time in tasks each frame:", 12.0, row, 16.0, pale);
        draw_text("budget on", 200.0, row, 16.0, green);
        draw_text("budget off", 280.0, row, 16.0, orange);
        let toggle = if self.budgeted { "off" } else { "on" };
        let others = if ON_DESKTOP { "[S] screenshot   [Esc] quit" } else { "" };
        let keys = format!("[B] turn the budget {toggle}   {others}");
        draw_text(keys, width - 392.0, row, 16.0, pale);
    }
}
