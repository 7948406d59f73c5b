//! The two loops that tick the executor: the loading screen, and the game.

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use framewise::{Executor, Instant, Pacer};

use crate::scripts::Game;
use crate::world::chunk::VIEW;
use crate::world::{Physics, World, render};

pub const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 144);

/// Ordinary frames with a large budget, so that anything animated on the screen keeps moving.
pub fn loading_screen(executor: &mut Executor, game: &Game, world: &mut World) {
    while !game.view.is_empty() {
        let start = Instant::now();
        let report = game.world.lend(world, || executor.run_for(PERIOD * 3 / 4));
        let loaded = VIEW - game.view.len();
        draw_progress_bar(report.frame, loaded);
        world.stats.loading_frame(&report, loaded);
        wait_for_display(start);
    }
}

pub fn play(executor: &mut Executor, game: &Game, world: &mut World, frames: u32) {
    let mut pacer = Pacer::new(PERIOD).with_bounds(PERIOD / 8, PERIOD / 2);
    let mut physics = Physics::new();
    world.stats.begin_play(game.busy());

    for frame in 0..frames {
        let (start, budget) = (Instant::now(), pacer.budget());
        // The phase may take half of the budget, and the tick has whatever it leaves.
        let (phase, tick) = game.world.lend(world, || {
            let run_phase = || executor.run_phase(&game.physics_step, start + budget / 2);
            (game.physics.lend(&mut physics, run_phase), executor.run_until(start + budget))
        });

        let rest_of_frame = Instant::now();
        physics.step(&mut world.villagers, PERIOD);
        render(world, frame);
        pacer.record(rest_of_frame.elapsed());

        world.stats.frame(budget, &phase, &tick, start.elapsed());
        wait_for_display(start);
    }
    world.stats.end_play(game.busy());
}

fn wait_for_display(frame_start: Instant) {
    thread::sleep(PERIOD.saturating_sub(frame_start.elapsed()));
}

fn draw_progress_bar(frame: u64, loaded: usize) {
    const WIDTH: usize = 40;
    let bar = format!("loading [{:<WIDTH$}] {loaded}/{VIEW}", "#".repeat(WIDTH * loaded / VIEW));
    if io::stderr().is_terminal() {
        eprint!("\r{bar}{}", if loaded == VIEW { "\n" } else { "" });
    } else if frame.is_power_of_two() || loaded == VIEW {
        eprintln!("{bar}, frame {frame}");
    }
}
