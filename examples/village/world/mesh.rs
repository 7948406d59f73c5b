//! Turning blocks into faces on a worker, and faces into vertices on the main thread.

use std::array;
use std::sync::Arc;

use super::chunk::{Blocks, ChunkPos, HEIGHT, WIDTH};
use super::noise::noise;

/// The axis that a face looks along, and which way.
const SIDES: [(usize, i32); 6] = [(0, -1), (0, 1), (1, -1), (1, 1), (2, -1), (2, 1)];

pub struct Mesh {
    pos: ChunkPos,
    /// A block, and one of its `SIDES`.
    faces: Vec<([u8; 3], u8)>,
}

/// A position in the chunk, and a shade.
pub type Vertex = [u8; 4];

impl Mesh {
    /// Finds the visible faces. `blocks` are those of [`ChunkPos::and_neighbours`].
    pub fn build(pos: ChunkPos, blocks: &[Arc<Blocks>]) -> Self {
        let is_solid = |[x, y, z]: [i32; 3]| {
            let chunk = match (x, z) {
                (..0, _) => 1,
                (WIDTH.., _) => 2,
                (_, ..0) => 3,
                (_, WIDTH..) => 4,
                _ => 0,
            };
            blocks[chunk].is_solid([x.rem_euclid(WIDTH), y, z.rem_euclid(WIDTH)])
        };
        let mut faces = Vec::new();
        let all = (0..WIDTH * WIDTH * HEIGHT)
            .map(|i| [i / HEIGHT % WIDTH, i % HEIGHT, i / HEIGHT / WIDTH]);
        for at in all.filter(|&at| is_solid(at)) {
            for (side, (axis, sign)) in (0..).zip(SIDES) {
                if !is_solid(offset(at, axis, [sign, 0, 0])) {
                    faces.push((at.map(|c| c as u8), side));
                }
            }
        }
        Self { pos, faces }
    }

    /// Fills a vertex buffer. In a real game the graphics API ties this to the main thread.
    pub fn fill(&self, buffer: &mut Vec<Vertex>) {
        let origin = [self.pos.0 * WIDTH, 0, self.pos.1 * WIDTH];
        buffer.clear();
        buffer.reserve(4 * self.faces.len());
        for &(block, side) in &self.faces {
            let (axis, sign) = SIDES[usize::from(side)];
            for [u, v] in [[0, 0], [1, 0], [1, 1], [0, 1]] {
                let at = offset(block.map(i32::from), axis, [sign.max(0), u, v]);
                let shade = noise(3, array::from_fn(|i| (origin[i] + at[i]) as f32 / 3.0));
                buffer.push([at[0] as u8, at[1] as u8, at[2] as u8, (255.0 * shade) as u8]);
            }
        }
    }
}

/// Moves `at` by `by`, whose first component lies along `axis`.
fn offset(at: [i32; 3], axis: usize, by: [i32; 3]) -> [i32; 3] {
    array::from_fn(|i| at[i] + by[(i + 3 - axis) % 3])
}
