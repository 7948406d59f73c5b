//! A headless voxel game, played three ways: `cargo run --release --example voxel_world`.
//!
//! - `systems/` is the game on framewise, one `async fn` to a file. **Start there.**
//! - `callbacks/` is the same game on a callback queue, with a budget and a pool or with neither.
//! - `game/` is the world and the computation that they share. It knows nothing of scheduling.
//! - `report/` checks that the three runs agree, and makes the tables and the plot.

mod callbacks;
mod game;
mod options;
mod play;
mod report;
mod systems;

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::rc::Rc;
use std::{env, io};

use callbacks::Callbacks;
use game::Level;
use options::Options;
use play::play;
use systems::Systems;

fn main() -> ExitCode {
    let (error, code) = match Options::parse(env::args_os().skip(1)) {
        Ok(Some(options)) => match compare(&options) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(error) => (error.to_string(), 1),
        },
        Ok(None) => {
            print!("{}", options::HELP);
            return ExitCode::SUCCESS;
        }
        Err(error) => (format!("{error}\nTry --help."), 2),
    };
    eprintln!("error: {error}");
    ExitCode::from(code)
}

fn compare(options: &Options) -> Result<(), Box<dyn Error>> {
    // A path that cannot be written should fail now, not after three games.
    let folder = output_folder();
    fs::create_dir_all(&folder).map_err(cannot_write(&folder))?;
    let trace = match &options.trace {
        Some(path) => Some((path, File::create(path).map_err(cannot_write(path))?)),
        None => None,
    };
    if cfg!(debug_assertions) {
        eprintln!("This is a debug build, so the load will not fit the budget. Add --release.");
    }

    let save_file = folder.join(format!("{}.save", process::id()));
    let level = Rc::new(Level::new(options.seed, options.frames, save_file));

    let (mut rounds, mut slowest, mut agreement) = (Vec::new(), None, String::new());
    for round in 1..=options.runs {
        let mut at_once = Callbacks::at_once(&level);
        let first = play("everything at once", &mut at_once, &level, options.budget).quit(at_once);

        let mut queue = Callbacks::with_budget_and_pool(&level, options.workers);
        let second = play("plain queue", &mut queue, &level, options.budget).quit(queue);

        let mut systems = Systems::new(&level, options.workers);
        let trace = trace.as_ref().filter(|_| round == options.runs);
        if trace.is_some() {
            systems.executor.start_recording(16 << 20);
        }
        let third = play("framewise", &mut systems, &level, options.budget);
        if let Some((path, file)) = trace {
            systems.executor.write_trace(file).map_err(cannot_write(path))?;
        }
        slowest = systems.slowest.take();

        let runs = [first, second, third.quit(systems)];
        agreement = report::check(&level, &runs)?;
        rounds.push(runs);
    }

    print!("{}", report::tables(options, &rounds));
    if let Some((frame, turn)) = slowest {
        println!(
            "\nThe slowest turn of framewise's last run (frame {frame}), and the line of its slowest step:\n{turn}"
        );
    }
    println!("\n{agreement}");

    let plot = folder.join("frames.svg");
    fs::write(&plot, report::plot(&rounds[options.runs - 1])).map_err(cannot_write(&plot))?;
    println!("\nPlot:  {}", plot.display());
    if let Some((path, _)) = trace {
        println!("Trace: {} (open it at https://ui.perfetto.dev)", path.display());
    }
    Ok(())
}

fn output_folder() -> PathBuf {
    let default = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    env::var_os("CARGO_TARGET_DIR").map_or_else(default, PathBuf::from).join("voxel_world")
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> String {
    move |error| format!("cannot write {path:?}: {error}")
}
