//! Terrain streams in under a moving camera, and a graph shows what each frame's tick took.

mod graph;
mod streaming;
mod terrain;

use std::time::Duration;

use framewise::{Executor, Loan, Priority};
use macroquad::prelude::*;

use graph::Graph;
use streaming::Map;

const BUDGET: Duration = Duration::from_millis(2);
/// A web page has no file to save a screenshot in, and nothing to quit to.
const ON_DESKTOP: bool = cfg!(not(target_family = "wasm"));

fn window() -> Conf {
    Conf {
        window_title: "framewise".into(),
        window_width: 960,
        window_height: 600,
        ..Conf::default()
    }
}

#[macroquad::main(window)]
async fn main() {
    // With this cap a slow display slows the flight, and the camera never outruns the terrain.
    let mut executor = Executor::builder().max_frame_delta(Duration::from_millis(20)).build();
    let loan = Loan::new();
    executor
        .spawner()
        .with_priority(Priority::Critical)
        .spawn(streaming::fly(loan.clone()))
        .detach();
    executor.spawn(streaming::stream(loan.clone())).detach();

    let mut map = Map::default();
    let mut graph = Graph::default();
    let mut budgeted = true;
    while !(ON_DESKTOP && is_key_pressed(KeyCode::Escape)) {
        if is_key_pressed(KeyCode::B) {
            budgeted = !budgeted;
            info!("turned the budget {}", if budgeted { "on" } else { "off" });
        }
        let budget = if budgeted { BUDGET } else { Duration::MAX };
        let report = loan.lend(&mut map, || executor.run_for(budget));
        graph.push(report.elapsed, budgeted);

        clear_background(Color::from_hex(0x0d1420));
        map.draw(vec2(screen_width(), screen_height() - graph::HEIGHT) / 2.0);
        graph.draw();
        if ON_DESKTOP && is_key_pressed(KeyCode::S) {
            get_screen_data().export_png("screenshot.png");
            info!("saved screenshot.png");
        }
        // This await is macroquad's own. Inside a framewise task, use `yield_frame`.
        next_frame().await;
    }
}
