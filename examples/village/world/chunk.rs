//! The endless terrain, in chunks of blocks.

use std::sync::LazyLock;

use super::noise::noise;

pub const WIDTH: i32 = 16;
pub const HEIGHT: i32 = 32;

/// The view's size along x and z, in chunks.
const SPAN: [i32; 2] = [50, 40];
pub const VIEW: usize = (SPAN[0] * SPAN[1]) as usize;

static NEAREST_FIRST: LazyLock<Vec<[i32; 2]>> = LazyLock::new(|| {
    let offset = |i| [i % SPAN[0] - SPAN[0] / 2, i / SPAN[0] - SPAN[1] / 2];
    let mut offsets: Vec<_> = (0..VIEW as i32).map(offset).collect();
    offsets.sort_by_key(|[x, z]| x * x + z * z);
    offsets
});

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ChunkPos(pub i32, pub i32);

impl ChunkPos {
    /// The chunks in view from here, nearest first.
    pub fn view(self) -> impl Iterator<Item = Self> {
        NEAREST_FIRST.iter().map(move |[x, z]| Self(self.0 + x, self.1 + z))
    }

    /// This chunk, then those before and after it along x, then along z.
    pub fn and_neighbours(self) -> [Self; 5] {
        [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]].map(|[x, z]| Self(self.0 + x, self.1 + z))
    }

    /// No two chunks of one view have the same.
    pub fn buffer(self) -> usize {
        (self.1.rem_euclid(SPAN[1]) * SPAN[0] + self.0.rem_euclid(SPAN[0])) as usize
    }
}

/// A bit for each solid block, in a word for each column.
pub struct Blocks([u32; (WIDTH * WIDTH) as usize]);

impl Blocks {
    /// Hills with caves in them. Slow, so it is for a worker.
    pub fn generate(pos: ChunkPos) -> Self {
        Self(std::array::from_fn(|i| {
            let [x, z] = [pos.0 * WIDTH + i as i32 % WIDTH, pos.1 * WIDTH + i as i32 / WIDTH];
            let top = 12.0 + 18.0 * noise(1, [x as f32 / 23.0, 0.0, z as f32 / 23.0]);
            let solid = |&y: &i32| noise(2, [x, y, z].map(|c| c as f32 / 5.0)) < 0.62;
            (0..top as i32).filter(solid).map(|y| 1 << y).sum()
        }))
    }

    pub fn is_solid(&self, [x, y, z]: [i32; 3]) -> bool {
        y < 0 || y < HEIGHT && self.0[(z * WIDTH + x) as usize] >> y & 1 == 1
    }
}
