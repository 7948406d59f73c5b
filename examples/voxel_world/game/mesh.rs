//! Turning voxels into faces on a worker, and faces into vertices on the main thread.

use std::array;
use std::sync::Arc;

use super::ground::TILE;
use super::voxels::{AIR, HEIGHT, Voxels};

/// The axis that a face looks along, and which way.
const SIDES: [(usize, i32); 6] = [(0, -1), (0, 1), (1, -1), (1, 1), (2, -1), (2, 1)];
const CORNERS: [[i32; 2]; 4] = [[-1, -1], [1, -1], [1, 1], [-1, 1]];

/// A tile's voxels at one moment. Cloning it is cheap, and a later dig does not change it.
#[derive(Clone)]
pub struct Snapshot {
    pub voxels: Arc<Voxels>,
    /// How many digs it includes.
    pub version: usize,
}

struct Face {
    at: [u8; 3],
    side: u8,
    block: u8,
    /// How many of the blocks around each corner are open.
    light: [u8; 4],
}

pub struct Mesh {
    pub version: usize,
    faces: Vec<Face>,
}

#[derive(Hash)]
pub struct Vertex {
    position: [u8; 3],
    side: u8,
    colour: [u8; 4],
}

impl Mesh {
    /// Finds the visible faces and their ambient occlusion. Slow, so it is for a worker.
    pub fn build(Snapshot { voxels, version }: Snapshot) -> Self {
        let mut faces = Vec::new();
        for i in 0..TILE * TILE * HEIGHT {
            let at = [i / HEIGHT % TILE, i % HEIGHT, i / HEIGHT / TILE];
            let block = voxels.get(at);
            if block == AIR {
                continue;
            }
            for (side, (axis, sign)) in (0..).zip(SIDES) {
                let open = |u, v| u8::from(voxels.get(offset(at, axis, [sign, u, v])) == AIR);
                if open(0, 0) == 1 {
                    let light = CORNERS.map(|[u, v]| open(u, 0) + open(0, v) + open(u, v));
                    faces.push(Face { at: at.map(|c| c as u8), side, block, light });
                }
            }
        }
        Self { version, faces }
    }

    /// Fills a vertex buffer. In a real game the graphics API ties this to the main thread.
    pub fn upload(&self, buffer: &mut Vec<Vertex>) {
        const COLOURS: [[u8; 3]; 4] = [[0; 3], [96, 160, 64], [128, 96, 64], [140, 140, 148]];
        buffer.clear();
        buffer.reserve(self.faces.len() * CORNERS.len());
        for &Face { at, side, block, light } in &self.faces {
            let (axis, sign) = SIDES[usize::from(side)];
            for ([u, v], light) in CORNERS.into_iter().zip(light) {
                let position = offset(at.map(i32::from), axis, [sign, u, v].map(|c| c.max(0)));
                let [r, g, b] = COLOURS[usize::from(block)]
                    .map(|c| (u16::from(c) * (2 + u16::from(light)) / 5) as u8);
                buffer.push(Vertex {
                    position: position.map(|c| c as u8),
                    side,
                    colour: [r, g, b, 255],
                });
            }
        }
    }
}

/// Moves `at` by `by`, whose first component lies along `axis`.
fn offset(at: [i32; 3], axis: usize, by: [i32; 3]) -> [i32; 3] {
    array::from_fn(|i| at[i] + by[(i + 3 - axis) % 3])
}
