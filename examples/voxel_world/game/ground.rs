//! The map's coordinates and its surface. Mines run below the surface, so digging never changes it.

use super::noise::noise;

/// The width of a tile, in voxels.
pub const TILE: i32 = 32;
/// The width of the map, in tiles.
pub const MAP_TILES: i32 = 32;
const MAP: i32 = MAP_TILES * TILE;

const VIEW_RADIUS: i32 = 4;
const NEAR_RADIUS: i32 = 1;

/// The `[x, z]` of a stack of voxels.
pub type Column = [i32; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TilePos(pub i32, pub i32);

impl TilePos {
    pub fn corner(self) -> Column {
        [self.0 * TILE, self.1 * TILE]
    }

    pub fn sees(self, other: Self) -> bool {
        self.distance(other) <= VIEW_RADIUS
    }

    pub fn is_near(self, other: Self) -> bool {
        self.distance(other) <= NEAR_RADIUS
    }

    /// The tiles in view from here, nearest first.
    pub fn view(self) -> Vec<Self> {
        let mut tiles: Vec<_> = self.around(VIEW_RADIUS).collect();
        tiles.sort_by_key(|&tile| self.distance(tile));
        tiles
    }

    pub fn near(self) -> impl Iterator<Item = Self> {
        self.around(NEAR_RADIUS)
    }

    fn around(self, radius: i32) -> impl Iterator<Item = Self> {
        (-radius..=radius)
            .flat_map(move |z| (-radius..=radius).map(move |x| Self(self.0 + x, self.1 + z)))
    }

    fn distance(self, other: Self) -> i32 {
        (self.0 - other.0).abs().max((self.1 - other.1).abs())
    }
}

pub fn surface_height(seed: u64, [x, z]: Column) -> u8 {
    let octave = |width: f32| noise(seed, [x as f32 / width, width, z as f32 / width]);
    (18.0 + 24.0 * octave(61.0) + 13.0 * octave(19.0) + 4.0 * octave(7.0)) as u8
}

/// The height of every column, for walking and for collisions.
pub struct Ground(Vec<u8>);

impl Ground {
    pub fn new(seed: u64) -> Self {
        Self((0..MAP * MAP).map(|i| surface_height(seed, [i % MAP, i / MAP])).collect())
    }

    pub fn height(&self, column: Column) -> u8 {
        let [x, z] = column.map(|c| c.clamp(0, MAP - 1));
        self.0[(z * MAP + x) as usize]
    }
}
