//! Routes across the maps, each a few legs between nearby places.

use fastrand::Rng;
use pathfinding::directed::astar::astar;

use crate::maps::{Cell, Map, SIDE};

const ROUTES: usize = 400;
/// How far a leg goes at most, along either axis.
const REACH: i32 = 16;
const STRAIGHT: u32 = 10;
const DIAGONAL: u32 = 14;
const MOVES: [Cell; 8] = [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1)];

pub struct Leg<'a> {
    map: &'a Map,
    from: Cell,
    to: Cell,
}

pub fn plan(maps: &[Map]) -> Vec<Vec<Leg<'_>>> {
    let mut random = Rng::with_seed(1);
    let routes = maps.iter().cycle().filter_map(|map| route(map, &mut random));
    routes.take(ROUTES).collect()
}

/// Gives up if it starts in a wall, or in a place with no way out.
fn route<'a>(map: &'a Map, random: &mut Rng) -> Option<Vec<Leg<'a>>> {
    let mut from =
        Some((random.i32(0..SIDE), random.i32(0..SIDE))).filter(|&at| map.is_open(at))?;
    let legs = random.usize(3..=10);
    let leg = |_| {
        let mut near = |at| at + random.i32(-REACH..=REACH);
        let mut tries = (0..100).map(|_| Leg { map, from, to: (near(from.0), near(from.1)) });
        let leg =
            tries.find(|leg| leg.to != from && map.is_open(leg.to) && leg.search().is_some())?;
        from = leg.to;
        Some(leg)
    };
    (0..legs).map(leg).collect()
}

/// The cost of the walk if nothing were in the way.
fn least_cost(from: Cell, to: Cell) -> u32 {
    let (across, down) = (from.0.abs_diff(to.0), from.1.abs_diff(to.1));
    STRAIGHT * across.abs_diff(down) + DIAGONAL * across.min(down)
}

impl Leg<'_> {
    pub fn distance(&self) -> usize {
        (least_cost(self.from, self.to) / STRAIGHT) as usize
    }

    pub fn search(&self) -> Option<(Vec<Cell>, u32)> {
        let moves = |&(x, y): &Cell| {
            MOVES.into_iter().filter_map(move |(dx, dy)| {
                let next = (x + dx, y + dy);
                // A diagonal move may not cut a corner.
                let free = [next, (x + dx, y), (x, y + dy)].iter().all(|&at| self.map.is_open(at));
                free.then(|| (next, least_cost((x, y), next)))
            })
        };
        astar(&self.from, moves, |&at| least_cost(at, self.to), |&at| at == self.to)
    }
}
