//! The game's state and its computation. Long work comes in pieces, and the caller paces them.

pub mod chunk;
pub mod mesh;
#[path = "../../voxel_world/game/noise.rs"]
mod noise;
mod physics;
mod render;
pub mod search;
mod village;

use fastrand::Rng;

pub use physics::Physics;
pub use render::render;
pub use village::{Place, Village};

use crate::stats::{Stats, Waiting};
use chunk::{ChunkPos, VIEW};
use mesh::{Mesh, Vertex};

pub const VILLAGERS: usize = 500;
pub const HOUSES: usize = 25;
const BLAST_RADIUS: f32 = 22.0;

pub type VillagerId = usize;
pub type HouseId = usize;

pub struct World {
    pub village: Village,
    pub villagers: Vec<Place>,
    pub player: ChunkPos,
    /// One for each chunk in view, reused as a graphics card's would be.
    vertex_buffers: Vec<Vec<Vertex>>,
    random: Rng,
    pub stats: Stats,
}

impl World {
    pub fn new() -> Self {
        let mut random = Rng::with_seed(1);
        Self {
            village: Village::new(),
            villagers: (0..VILLAGERS).map(|_| Place::random(&mut random)).collect(),
            player: ChunkPos(0, 0),
            vertex_buffers: vec![Vec::new(); VIEW],
            random,
            stats: Stats::default(),
        }
    }

    pub fn pick_house(&mut self) -> HouseId {
        self.random.usize(..HOUSES)
    }

    /// Returns where the shell fell, and whom it hurt.
    pub fn explode(&mut self, frame: u64) -> (Place, Vec<VillagerId>) {
        let blast = Place::random(&mut self.random);
        self.village.dig_crater(blast);
        let near = |&id: &VillagerId| self.villagers[id].distance(blast) < BLAST_RADIUS;
        let victims: Vec<_> = (0..VILLAGERS).filter(near).collect();
        victims.iter().for_each(|&id| self.stats.hurt(id, frame));
        (blast, victims)
    }

    pub fn teleport(&mut self) -> ChunkPos {
        self.player = ChunkPos(self.random.i32(-1_000..1_000), self.random.i32(-1_000..1_000));
        self.player
    }

    pub fn upload(&mut self, pos: ChunkPos, mesh: Waiting<Mesh>) {
        self.stats.uploaded(mesh).fill(&mut self.vertex_buffers[pos.buffer()]);
    }
}
