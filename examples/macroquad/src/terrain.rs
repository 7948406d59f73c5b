//! Heights and colours. Nothing here knows of framewise.

use macroquad::prelude::*;

/// A tile's side.
pub const TEXELS: usize = 128;
/// The longest shadow, and so how far a tile's heights reach into its neighbours.
const MARGIN: usize = 48;
const STRIDE: usize = MARGIN + TEXELS;

const SEA_LEVEL: f32 = 0.46;
/// The top of each band of height, and its colour.
const BANDS: [(f32, u32); 9] = [
    (0.36, 0x1d4e89),
    (0.42, 0x2468a2),
    (SEA_LEVEL, 0x3b93bd),
    (0.475, 0xe3d3a0),
    (0.54, 0x86b75e),
    (0.61, 0x55964f),
    (0.66, 0x3d7449),
    (0.73, 0x8f8a80),
    (f32::MAX, 0xf2f4f7),
];

/// A tile's heights are generated in this many strips.
pub const STRIPS: usize = 22;
const STRIP: usize = STRIDE * STRIDE / STRIPS;
const _: () = assert!(STRIP * STRIPS == STRIDE * STRIDE);

/// All the strips of a tile, in order.
pub struct Heights(pub Vec<f32>);

impl Heights {
    pub fn strip(tile: IVec2, index: usize) -> Vec<f32> {
        let corner = tile * TEXELS as i32 - MARGIN as i32;
        let texel = |i: usize| corner + ivec2((i % STRIDE) as i32, (i / STRIDE) as i32);
        (index * STRIP..(index + 1) * STRIP).map(|i| height(texel(i).as_vec2() / 420.0)).collect()
    }

    /// The colour of one texel, lit from the top left.
    pub fn paint(&self, x: usize, y: usize) -> [u8; 4] {
        let at = |dx: usize, dy: usize| self.0[(y + MARGIN - dy) * STRIDE + x + MARGIN - dx];
        let ground = |dx, dy| at(dx, dy).max(SEA_LEVEL);
        let here = ground(0, 0);
        // Several rays toward a wide sun give a shadow a soft edge.
        let shadowed = (1..=4).filter(|ray| {
            (1..=MARGIN).any(|far| ground(far, far * ray / 4) > here + 0.002 * far as f32)
        });
        let slope = ((here - ground(1, 1)) * 40.0).clamp(-0.15, 0.15);
        let light = 1.0 + slope - 0.05 * shadowed.count() as f32;

        let band = BANDS.iter().find(|(top, _)| at(0, 0) < *top).map_or(0, |band| band.1);
        let Color { r, g, b, .. } = Color::from_hex(band);
        Color::new(r * light, g * light, b * light, 1.0).into()
    }
}

/// From 0 to 1: six octaves of value noise.
fn height(at: Vec2) -> f32 {
    let octave = |n: i32| noise(at * 2_f32.powi(n) + 17.3 * n as f32) / 2_f32.powi(n + 1);
    (0..6).map(octave).sum()
}

fn noise(at: Vec2) -> f32 {
    let cell = at.floor();
    let t = at - cell;
    let t = t * t * (3.0 - 2.0 * t);
    let corner = |x, y| hash(cell.as_ivec2() + ivec2(x, y));
    let along = |y| corner(0, y).lerp(corner(1, y), t.x);
    along(0).lerp(along(1), t.y)
}

fn hash(cell: IVec2) -> f32 {
    let mixed =
        (cell.x as u32).wrapping_mul(0x9e37_79b1) ^ (cell.y as u32).wrapping_mul(0x85eb_ca6b);
    let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0x2c1b_3c6d);
    (mixed >> 8) as f32 / (1 << 24) as f32
}
