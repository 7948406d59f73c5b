//! Dijkstra's search outward from a door, a piece at a time. It finds the way there from everywhere.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::village::SIZE;
use super::{HouseId, Place, Village};

/// How many cells one piece takes from the open list.
const PIECE: usize = 400;

pub struct Search {
    costs: Vec<u32>,
    open: BinaryHeap<Reverse<(u32, usize)>>,
    paths: PathMap,
}

/// For each cell, the next one on the way. The door's cell has none.
pub struct PathMap(Vec<Option<u16>>);

impl Search {
    pub fn new(house: HouseId) -> Self {
        let (door, mut costs) = (Place::of_door(house).cell(), vec![u32::MAX; SIZE * SIZE]);
        costs[door] = 0;
        Self { costs, open: [Reverse((0, door))].into(), paths: PathMap(vec![None; SIZE * SIZE]) }
    }

    pub fn advance(&mut self, village: &Village) {
        for _ in 0..PIECE {
            let Some(Reverse((cost, cell))) = self.open.pop() else { return };
            if cost > self.costs[cell] {
                continue; // a cheaper way here has been expanded already
            }
            let Place(x, z) = Place::of_cell(cell);
            for next in [Place(x - 1.0, z), Place(x + 1.0, z), Place(x, z - 1.0), Place(x, z + 1.0)]
            {
                let next = next.cell();
                let slope = village.height(next) - village.height(cell);
                let cost = cost + 10 + (20.0 * slope * slope) as u32;
                if cost < self.costs[next] {
                    (self.costs[next], self.paths.0[next]) = (cost, Some(cell as u16));
                    self.open.push(Reverse((cost, next)));
                }
            }
        }
    }

    pub fn is_complete(&self) -> bool {
        self.open.is_empty()
    }

    pub fn finish(self) -> PathMap {
        self.paths
    }
}

impl PathMap {
    /// Returns `None` at the door.
    pub fn next_step(&self, from: Place) -> Option<Place> {
        self.0[from.cell()].map(|cell| Place::of_cell(cell.into()))
    }
}
