//! A save file, encoded a tile at a time.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use super::voxels::Voxels;
use super::{TilePos, World};

/// The number of the save that is made on quitting. Autosaves count from 1.
pub const ON_QUIT: u64 = u64::MAX;

pub struct Save {
    remaining: Vec<(TilePos, Arc<Voxels>)>,
    bytes: Vec<u8>,
}

impl Save {
    /// Shares the loaded tiles, so that the save shows one moment however long encoding takes.
    pub fn begin(world: &World, number: u64) -> Self {
        let loaded = |&pos| Some((pos, world.snapshot(pos)?.voxels));
        let remaining: Vec<_> = world.tiles.keys().filter_map(loaded).collect();
        // Enough for ordinary terrain, so that no chunk has to move the whole buffer.
        let mut bytes = Vec::with_capacity(remaining.len() * (16 << 10));
        bytes.extend(number.to_le_bytes());
        Self { remaining, bytes }
    }

    pub fn is_encoded(&self) -> bool {
        self.remaining.is_empty()
    }

    /// Adds the next tile, as runs of equal blocks.
    pub fn encode_tile(&mut self) {
        let Some((TilePos(x, z), voxels)) = self.remaining.pop() else { return };
        self.bytes.extend([x, z].map(i32::to_le_bytes).as_flattened());
        for run in voxels.blocks().chunk_by(|a, b| a == b).flat_map(|run| run.chunks(255)) {
            self.bytes.extend([run.len() as u8, run[0]]);
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Replaces the file only once the new one is whole. It blocks, so it is for a worker.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let draft = path.with_extension("draft");
        File::create(&draft)?.write_all(&self.bytes)?;
        fs::rename(draft, path)
    }
}
