//! Grids to search: open ground, rooms and mazes.
//!
//! Two places that are close may be a long walk apart, so the cost of a search has a heavy tail.

use fastnoise_lite::FastNoiseLite;
use fastrand::Rng;

pub const SIDE: i32 = 121;

pub type Cell = (i32, i32);

pub struct Map {
    open: Vec<bool>,
}

/// Half of them are open ground.
pub fn all() -> Vec<Map> {
    let mut random = Rng::with_seed(1);
    let mut maps = Vec::new();
    for _ in 0..3 {
        maps.extend([Map::open_ground(&mut random), Map::open_ground(&mut random)]);
        maps.push(Map::walled(&mut random, 12, 2, 0.35)); // rooms, with narrow doors
        maps.push(Map::walled(&mut random, 4, 3, 0.04)); // a maze, with a few loops
    }
    maps
}

impl Map {
    fn from_fn(open: impl FnMut(Cell) -> bool) -> Self {
        Self { open: (0..SIDE * SIDE).map(|at| (at % SIDE, at / SIDE)).map(open).collect() }
    }

    fn index((x, y): Cell) -> Option<usize> {
        ((0..SIDE).contains(&x) && (0..SIDE).contains(&y)).then(|| (y * SIDE + x) as usize)
    }

    pub fn is_open(&self, cell: Cell) -> bool {
        Self::index(cell).is_some_and(|index| self.open[index])
    }

    /// Lakes, and scattered rocks.
    fn open_ground(random: &mut Rng) -> Self {
        let mut lakes = FastNoiseLite::with_seed(random.i32(..));
        lakes.set_frequency(Some(0.035));
        Self::from_fn(|(x, y)| lakes.get_noise_2d(x as f32, y as f32) < 0.45 && random.f32() > 0.06)
    }

    /// Square rooms, `pitch` apart. A random walk opens enough doors to reach them all, and each
    /// wall that it leaves has a chance of one too.
    fn walled(random: &mut Rng, pitch: i32, door: i32, chance: f32) -> Self {
        let mut map = Self::from_fn(|(x, y)| x % pitch != 0 && y % pitch != 0);
        let rooms = SIDE / pitch;
        let exists = |&(x, y): &Cell| (0..rooms).contains(&x) && (0..rooms).contains(&y);
        let mut open_door = |a: Cell, b: Cell, random: &mut Rng| {
            let (x, y) = (a.0.max(b.0) * pitch, a.1.max(b.1) * pitch);
            let first = random.i32(1..=pitch - door);
            for along in first..first + door {
                let cell = if a.0 == b.0 { (x + along, y) } else { (x, y + along) };
                map.open[Self::index(cell).expect("a door is between two rooms")] = true;
            }
        };

        let (mut trail, mut seen) = (vec![(0, 0)], std::collections::HashSet::from([(0, 0)]));
        while let Some(&(x, y)) = trail.last() {
            let around = [(x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)];
            let unseen: Vec<_> =
                around.into_iter().filter(|room| exists(room) && !seen.contains(room)).collect();
            if let Some(next) = random.choice(unseen) {
                open_door((x, y), next, random);
                seen.insert(next);
                trail.push(next);
                continue;
            }
            trail.pop();
            for next in [(x + 1, y), (x, y + 1)].into_iter().filter(exists) {
                if random.f32() < chance {
                    open_door((x, y), next, random);
                }
            }
        }
        map
    }
}
