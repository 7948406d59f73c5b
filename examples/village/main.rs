//! A headless village of scripts in a streaming world: `cargo run --release --example village`.
//!
//! - `scripts/` is the game, as one `async fn` to a file. **Start with `villager.rs`.**
//! - `frames.rs` has the loading screen and the main loop.
//! - `world/` is the state and the computation. It knows nothing of scheduling.
//! - `stats.rs` counts what happened, and prints it.

mod frames;
mod options;
mod scripts;
mod stats;
mod world;

use std::process::ExitCode;
use std::rc::Rc;

use framewise::Executor;

use options::Options;
use scripts::{Game, streaming};
use world::World;

fn main() -> ExitCode {
    let options = match Options::parse(std::env::args_os().skip(1)) {
        Ok(Some(options)) => options,
        Ok(None) => {
            print!("{}", options::HELP);
            return ExitCode::SUCCESS;
        }
        Err(error) => {
            eprintln!("error: {error}\nTry --help.");
            return ExitCode::from(2);
        }
    };
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so the load will not fit the frame. Add --release.");
    }

    let mut executor = Executor::new();
    let mut world = World::new();
    let game = Rc::new(Game::new(&executor));
    // Streaming has the higher priority and never runs out of work. This keeps the villagers alive.
    game.villagers.set_min_share(options.share);

    world.player.view().for_each(streaming::loader(&game));
    frames::loading_screen(&mut executor, &game, &mut world);
    scripts::start(&game);
    frames::play(&mut executor, &game, &mut world, options.frames);

    println!("\n{}", world.stats);
    match world.stats.check() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
