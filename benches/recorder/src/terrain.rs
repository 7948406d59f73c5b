//! A voxel world: plains and mountains, with caves and ore below, and forests and towns above.

use fastnoise_lite::{FastNoiseLite, FractalType};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Block {
    Air,
    Stone,
    Ore,
    Soil,
    Grass,
    Wood,
    Leaves,
    Brick,
    Glass,
}

/// The side of the square that holds at most one building, and of that for one tree.
const PLOT: i32 = 20;
const GROVE: i32 = 7;
const STOREY: i32 = 4;

pub struct Terrain {
    hills: FastNoiseLite,
    /// Broad regions: mountains where it is high, forest in the middle, towns where it is low.
    regions: FastNoiseLite,
    /// A tunnel runs where both are near zero.
    tunnels: [FastNoiseLite; 2],
    /// Caverns where it is high, and ore where it is low.
    pockets: FastNoiseLite,
}

fn noise(seed: i32, frequency: f32, octaves: i32) -> FastNoiseLite {
    let mut noise = FastNoiseLite::with_seed(seed);
    noise.set_frequency(Some(frequency));
    noise.set_fractal_type(Some(FractalType::FBm));
    noise.set_fractal_octaves(Some(octaves));
    noise
}

/// The centre of the square of this side that holds a place, and the square's own random numbers.
fn square(x: i32, z: i32, side: i32) -> (i32, i32, fastrand::Rng) {
    let [x, z] = [x, z].map(|at| at.div_euclid(side) * side + side / 2);
    (x, z, fastrand::Rng::with_seed((x as u64) << 32 ^ z as u64))
}

impl Terrain {
    pub fn new() -> Self {
        Self {
            hills: noise(1, 0.012, 4),
            regions: noise(10, 0.004, 1),
            tunnels: [noise(20, 0.015, 1), noise(30, 0.015, 1)],
            pockets: noise(40, 0.04, 2),
        }
    }

    fn region(&self, x: i32, z: i32) -> f32 {
        self.regions.get_noise_2d(x as f32, z as f32)
    }

    fn height(&self, x: i32, z: i32) -> i32 {
        let mountain = self.region(x, z).max(0.0);
        let hill = self.hills.get_noise_2d(x as f32, z as f32);
        (36.0 + 30.0 * mountain + (3.0 + 28.0 * mountain) * hill) as i32
    }

    /// Returns the block at each height of one place.
    pub fn pillar(&self, x: i32, z: i32) -> impl Fn(i32) -> Block {
        let (height, building, tree) = (self.height(x, z), self.building(x, z), self.tree(x, z));
        move |y| {
            if y <= height {
                return self.ground([x, y, z], height - y);
            }
            let built = building.as_ref().and_then(|building| building(y));
            built.or_else(|| tree.as_ref()?(y)).unwrap_or(Block::Air)
        }
    }

    fn ground(&self, at: [i32; 3], depth: i32) -> Block {
        let [x, y, z] = at.map(|at| at as f32);
        let in_tunnel = self.tunnels.iter().all(|noise| noise.get_noise_3d(x, y, z).abs() < 0.1);
        match (depth, self.pockets.get_noise_3d(x, y, z)) {
            _ if in_tunnel => Block::Air,
            (0, _) => Block::Grass,
            (1..4, _) => Block::Soil,
            (10.., 0.55..) => Block::Air,
            (_, ..-0.6) => Block::Ore,
            _ => Block::Stone,
        }
    }

    /// Walls with windows, and a floor for each storey. Most are houses, and a few are towers.
    fn building(&self, x: i32, z: i32) -> Option<impl Fn(i32) -> Option<Block> + use<>> {
        let (centre_x, centre_z, mut random) = square(x, z, PLOT);
        let to_wall = [x - centre_x, z - centre_z].map(|offset| random.i32(4..9) - offset.abs());
        let inside = to_wall[0].min(to_wall[1]);
        if inside < 0 || self.region(centre_x, centre_z) > -0.3 {
            return None;
        }
        let storeys = if random.u8(..5) == 0 { random.i32(5..12) } else { random.i32(1..4) };
        let base = self.height(centre_x, centre_z);
        Some(move |y: i32| match (y - base, (y - base) % STOREY) {
            (up, _) if up > storeys * STOREY => None,
            (..0, _) => Some(Block::Stone),
            (_, 0) => Some(Block::Wood),
            _ if inside > 0 => Some(Block::Air),
            (_, 2) if (x + z) % 3 == 0 => Some(Block::Glass),
            _ => Some(Block::Brick),
        })
    }

    fn tree(&self, x: i32, z: i32) -> Option<impl Fn(i32) -> Option<Block> + use<>> {
        let (centre_x, centre_z, mut random) = square(x, z, GROVE);
        if random.bool() || !(0.0..0.4).contains(&self.region(centre_x, centre_z)) {
            return None;
        }
        let crown = self.height(centre_x, centre_z) + random.i32(5..10);
        let aside = (x - centre_x).pow(2) + (z - centre_z).pow(2);
        Some(move |y: i32| {
            if aside == 0 && y <= crown {
                return Some(Block::Wood);
            }
            (aside + (y - crown).pow(2) <= 10).then_some(Block::Leaves)
        })
    }
}
