//! The world and its computation. Long work comes in chunks, and the caller decides when each runs.

mod ground;
mod ledger;
pub mod mesh;
mod noise;
pub mod path;
mod projectiles;
pub mod save;
pub mod script;
pub mod sky;
pub mod voxels;
mod world;

use std::path::PathBuf;
use std::time::Duration;

pub use ground::{Column, Ground, TilePos};
pub use ledger::Ledger;
pub use world::World;

use script::Script;

pub const FRAMES_PER_SECOND: u64 = 60;
pub const FRAME: Duration = Duration::from_nanos(1_000_000_000_u64.div_ceil(FRAMES_PER_SECOND));

pub const STREAM_PERIOD: Duration = Duration::from_secs(1);
pub const SKY_PERIOD: Duration = Duration::from_millis(500);
pub const SAVE_PERIOD: Duration = Duration::from_secs(3);

/// What never changes during a game.
pub struct Level {
    pub seed: u64,
    pub ground: Ground,
    pub script: Script,
    pub save_file: PathBuf,
}

impl Level {
    pub fn new(seed: u64, frames: u64, save_file: PathBuf) -> Self {
        Self { seed, ground: Ground::new(seed), script: Script::new(seed, frames), save_file }
    }
}
