//! The terrain in chunks, and what a game does with one.

use block_mesh::ndshape::{ConstShape, ConstShape3u32};
use block_mesh::{
    GreedyQuadsBuffer, MergeVoxel, QuadBuffer, RIGHT_HANDED_Y_UP_CONFIG as AXES, Voxel,
    VoxelVisibility, greedy_quads,
};

use crate::terrain::{Block, Terrain};

const COLUMNS: usize = 400;
const CHUNKS_HIGH: i32 = 6;
const SIDE: u32 = 16;

/// Meshing needs a border of the neighbours' voxels.
type Padded = ConstShape3u32<{ SIDE + 2 }, { SIDE + 2 }, { SIDE + 2 }>;

impl Voxel for Block {
    fn get_visibility(&self) -> VoxelVisibility {
        match self {
            Self::Air => VoxelVisibility::Empty,
            Self::Glass | Self::Leaves => VoxelVisibility::Translucent,
            _ => VoxelVisibility::Opaque,
        }
    }
}

impl MergeVoxel for Block {
    type MergeValue = Self;

    fn merge_value(&self) -> Self {
        *self
    }
}

pub struct Chunk {
    padded: Vec<Block>,
    /// One for each voxel inside the border.
    bytes: Vec<u8>,
}

/// Columns from all over the world, without their chunks that hold only air.
pub fn columns() -> Vec<Vec<Chunk>> {
    let (terrain, mut random) = (Terrain::new(), fastrand::Rng::with_seed(1));
    let column = |_| {
        let (x, z) = (random.i32(1..200), random.i32(1..200));
        let chunks = (0..CHUNKS_HIGH).map(|y| Chunk::cut(&terrain, [x, y, z]));
        chunks.filter(|chunk| chunk.solid() > 0).collect()
    };
    (0..COLUMNS).map(column).collect()
}

impl Chunk {
    fn cut(terrain: &Terrain, position: [i32; 3]) -> Self {
        let [left, bottom, front] = position.map(|at| at * SIDE as i32 - 1);
        let (mut padded, mut bytes) = (vec![Block::Air; Padded::USIZE], Vec::new());
        for z in 0..SIDE + 2 {
            for x in 0..SIDE + 2 {
                let pillar = terrain.pillar(left + x as i32, front + z as i32);
                for y in 0..SIDE + 2 {
                    let block = pillar(bottom + y as i32);
                    padded[Padded::linearize([x, y, z]) as usize] = block;
                    if [x, y, z].iter().all(|at| (1..=SIDE).contains(at)) {
                        bytes.push(block as u8);
                    }
                }
            }
        }
        Self { padded, bytes }
    }

    pub fn solid(&self) -> usize {
        self.bytes.iter().filter(|&&byte| byte != Block::Air as u8).count()
    }

    pub fn mesh(&self) -> QuadBuffer {
        let mut buffer = GreedyQuadsBuffer::new(self.padded.len());
        greedy_quads(&self.padded, &Padded {}, [0; 3], [SIDE + 1; 3], &AXES.faces, &mut buffer);
        buffer.quads
    }

    pub fn compress(&self) -> Vec<u8> {
        miniz_oxide::deflate::compress_to_vec(&self.bytes, 6)
    }
}

#[derive(Default)]
pub struct Vertices {
    indices: Vec<u32>,
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    texture: Vec<[f32; 2]>,
}

pub fn vertices(mesh: &QuadBuffer) -> Vertices {
    let mut built = Vertices::default();
    for (quads, face) in mesh.groups.iter().zip(&AXES.faces) {
        for quad in quads {
            built.indices.extend(face.quad_mesh_indices(built.positions.len() as u32));
            built.positions.extend(face.quad_mesh_positions(quad, 1.0));
            built.normals.extend(face.quad_mesh_normals());
            built.texture.extend(face.tex_coords(AXES.u_flip_face, true, quad));
        }
    }
    built
}
