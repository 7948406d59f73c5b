//! Terrain streams in under a moving camera, and a graph shows what each frame's tick took.

mod assets;
mod graph;
mod streaming;
mod terrain;

use std::time::Duration;

use framewise::{Executor, Job, Loan, Priority};
use macroquad::audio::play_sound_once;
use macroquad::prelude::*;

use assets::Assets;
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
    // On macOS, quitting would end the process without dropping the executor, and so lose any save
    // in flight. With this, macroquad only tells of the request.
    prevent_quit();

    let mut executor = Executor::builder()
        // With this cap a slow display slows the flight, and the camera never outruns the terrain.
        .max_frame_delta(Duration::from_millis(20))
        // The web has no stderr.
        .on_failure(|task, error| error!("{}: {}", task, error))
        .build();
    let (loan, assets_loan) = (Loan::new(), Loan::new());
    let ahead_of_tiles = executor.spawner().with_priority(Priority::High);
    ahead_of_tiles.spawn(assets::load(assets_loan.clone())).detach_and_report();
    executor
        .spawner()
        .with_priority(Priority::Critical)
        .spawn(streaming::fly(loan.clone()))
        .detach();
    executor.spawn(streaming::stream(loan.clone())).detach();

    let (mut map, mut assets) = (Map::default(), Assets::default());
    let mut graph = Graph::default();
    let mut budgeted = true;
    let mut save: Option<Job<()>> = None;
    loop {
        if is_key_pressed(KeyCode::B) {
            budgeted = !budgeted;
            info!("turned the budget {}", if budgeted { "on" } else { "off" });
            assets.click.iter().for_each(play_sound_once);
        }
        let budget = if budgeted { BUDGET } else { Duration::MAX };
        let report =
            assets_loan.lend(&mut assets, || loan.lend(&mut map, || executor.run_for(budget)));
        graph.push(report.elapsed, budgeted);

        clear_background(Color::from_hex(0x0d1420));
        let centre = vec2(screen_width(), screen_height() - graph::HEIGHT) / 2.0;
        map.draw(centre);
        if let Some(plane) = &assets.plane {
            let corner = (centre - plane.size() / 2.0).round();
            draw_texture(plane, corner.x, corner.y, WHITE);
        }
        graph.draw();
        if ON_DESKTOP && is_key_pressed(KeyCode::S) && save.as_ref().is_none_or(Job::is_finished) {
            let screen = get_screen_data();
            let write = move || {
                screen.export_png("screenshot.png");
                info!("saved screenshot.png");
            };
            save = Some(executor.spawn_blocking(write).must_finish());
        }
        // Escape does not call `request_quit`, which X11 notices only with its next event.
        if is_quit_requested() || ON_DESKTOP && is_key_pressed(KeyCode::Escape) {
            break;
        }
        // This await is macroquad's own. Inside a framewise task, use `yield_frame`.
        next_frame().await;
    }
    drop(executor); // waits for the save
    info!("quit with nothing left to save");
}
