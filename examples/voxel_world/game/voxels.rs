//! A tile's blocks: generating them, and digging them out.

use super::TilePos;
use super::ground::{TILE, surface_height};
use super::noise::noise;

pub const HEIGHT: i32 = 64;

pub const AIR: u8 = 0;
const GRASS: u8 = 1;
const SOIL: u8 = 2;
const STONE: u8 = 3;

/// How much ground caves and mines leave above them.
const CRUST: i32 = 3;

#[derive(Clone, Hash)]
pub struct Voxels(Box<[u8]>);

/// One stroke of a pick, at a place inside a tile.
#[derive(Clone, Copy)]
pub struct Dig {
    pub tile: TilePos,
    pub at: [i32; 3],
}

impl Voxels {
    /// Slow, so it is for a worker.
    pub fn generate(seed: u64, tile: TilePos) -> Self {
        let mut blocks = Vec::with_capacity((TILE * TILE * HEIGHT) as usize);
        let [left, front] = tile.corner();
        for z in front..front + TILE {
            for x in left..left + TILE {
                let top = i32::from(surface_height(seed, [x, z]));
                blocks.extend((0..HEIGHT).map(|y| match top - y {
                    ..0 => AIR,
                    0 => GRASS,
                    1..CRUST => SOIL,
                    _ if noise(!seed, [x, y, z].map(|c| c as f32 / 9.0)) > 0.72 => AIR,
                    _ => STONE,
                }));
            }
        }
        Self(blocks.into())
    }

    /// Outside the tile is stone, so that a mesh needs no neighbours.
    pub fn get(&self, at: [i32; 3]) -> u8 {
        index(at).map_or(STONE, |index| self.0[index])
    }

    pub fn blocks(&self) -> &[u8] {
        &self.0
    }

    /// Clears a ball of stone. The order of digs makes no difference to the result.
    pub fn dig(&mut self, Dig { at: [x, y, z], .. }: Dig) {
        const RADIUS: i32 = 3;
        for dz in -RADIUS..=RADIUS {
            for dx in -RADIUS..=RADIUS {
                for dy in -RADIUS..=RADIUS {
                    if dx * dx + dy * dy + dz * dz <= RADIUS * RADIUS
                        && let Some(index) = index([x + dx, y + dy, z + dz])
                        && self.0[index] == STONE
                    {
                        self.0[index] = AIR;
                    }
                }
            }
        }
    }
}

fn index([x, y, z]: [i32; 3]) -> Option<usize> {
    let inside = (0..TILE).contains(&x) && (0..HEIGHT).contains(&y) && (0..TILE).contains(&z);
    inside.then(|| ((z * TILE + x) * HEIGHT + y) as usize)
}
