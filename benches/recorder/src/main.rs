//! Records what real crates cost, step by step, on inputs that it generates from fixed seeds.
//!
//! `cargo run --release --manifest-path benches/recorder/Cargo.toml -- FOLDER` writes four files:
//!
//! | file | a task | a step | its size |
//! | --- | --- | --- | --- |
//! | `mesh.txt` | a column of chunks | greedy meshing of a 16³ chunk, by `block-mesh` | solid voxels |
//! | `vertices.txt` | the same | building that mesh's vertex buffers | quads |
//! | `save.txt` | the same | compressing the chunk, by `miniz_oxide` | solid voxels |
//! | `paths.txt` | a route | one leg's A* search, by `pathfinding` | its straight distance in cells |
//!
//! A line is a task, and each of its words is a step, as `size:nanoseconds`. The benchmark replays
//! those in `benches/recorded/loads`.

mod chunks;
mod maps;
mod routes;
mod terrain;

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io};

/// A step's cost is its least in so many passes, which leaves out what the OS adds.
const PASSES: usize = 40;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let folder = match arguments.as_slice() {
        [folder] if !folder.to_string_lossy().starts_with('-') && !cfg!(debug_assertions) => folder,
        _ => {
            eprintln!("usage: cargo run --release -- FOLDER");
            return ExitCode::from(2);
        }
    };
    if let Err(error) = record_all(folder) {
        eprintln!("cannot write to {}: {error}", folder.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn record_all(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let write = |name, text| fs::write(folder.join(name), text);

    let columns = chunks::columns();
    write("mesh.txt", record(&columns, chunks::Chunk::solid, chunks::Chunk::mesh))?;
    write("save.txt", record(&columns, chunks::Chunk::solid, chunks::Chunk::compress))?;
    let meshes: Vec<Vec<_>> =
        columns.iter().map(|column| column.iter().map(chunks::Chunk::mesh).collect()).collect();
    write("vertices.txt", record(&meshes, |mesh| mesh.num_quads(), chunks::vertices))?;

    let maps = maps::all();
    write("paths.txt", record(&routes::plan(&maps), routes::Leg::distance, routes::Leg::search))
}

/// Times `work` on every input. It goes through all of them before it repeats one, since a step run
/// twice in a row finds its data cached and its branches learned, as it never would in a game.
fn record<I, O>(tasks: &[Vec<I>], size: impl Fn(&I) -> usize, work: impl Fn(&I) -> O) -> String {
    let mut costs: Vec<_> = tasks.iter().map(|task| vec![Duration::MAX; task.len()]).collect();
    for _ in 0..PASSES {
        for (input, least) in tasks.iter().flatten().zip(costs.iter_mut().flatten()) {
            let start = Instant::now();
            black_box(work(black_box(input)));
            *least = start.elapsed().min(*least);
        }
    }
    let word = |(input, cost): (&I, Duration)| format!("{}:{}", size(input), cost.as_nanos());
    let line = |(task, costs): (&Vec<I>, Vec<Duration>)| {
        task.iter().zip(costs).map(word).collect::<Vec<_>>().join(" ") + "\n"
    };
    tasks.iter().zip(costs).map(line).collect()
}
