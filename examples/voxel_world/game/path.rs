//! A* over the surface, a chunk at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter;

use super::{Column, Ground};

/// How many columns one chunk takes from the open list.
const CHUNK: usize = 500;
/// How far a path may stray outside the box around its ends.
const MARGIN: i32 = 16;

const STRAIGHT: u32 = 10;
const DIAGONAL: u32 = 14;
const CLIMB: u32 = 25;
const MOVES: [[i32; 2]; 8] = [[1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];

pub struct Search {
    goal: Column,
    corner: Column,
    size: [i32; 2],
    costs: Vec<u32>,
    /// The move that reached each column.
    came_by: Vec<Option<u8>>,
    open: BinaryHeap<Reverse<(u32, Column)>>,
}

impl Search {
    pub fn new(start: Column, goal: Column) -> Self {
        let corner = [0, 1].map(|i| start[i].min(goal[i]) - MARGIN);
        let size = [0, 1].map(|i| (start[i] - goal[i]).abs() + 2 * MARGIN + 1);
        let area = (size[0] * size[1]) as usize;
        let (costs, came_by) = (vec![u32::MAX; area], vec![None; area]);
        let mut search = Self { goal, corner, size, costs, came_by, open: BinaryHeap::new() };
        search.reach(start, 0, None);
        search
    }

    /// Does one chunk, and returns the path once it has been found.
    pub fn advance(&mut self, ground: &Ground) -> Option<Vec<Column>> {
        for _ in 0..CHUNK {
            let Reverse((rank, here)) = self.open.pop().expect("every slope can be climbed");
            if here == self.goal {
                return Some(self.path());
            }
            let cost = self.costs[self.index(here).expect("an open column is in the box")];
            if rank > cost + self.remaining(here) {
                continue; // a cheaper way here has been expanded already
            }
            let height = ground.height(here);
            for (by, [dx, dz]) in (0..).zip(MOVES) {
                let next = [here[0] + dx, here[1] + dz];
                let slope = u32::from(ground.height(next).abs_diff(height));
                let length = if dx != 0 && dz != 0 { DIAGONAL } else { STRAIGHT };
                self.reach(next, cost + length + CLIMB * slope * slope, Some(by));
            }
        }
        None
    }

    fn reach(&mut self, column: Column, cost: u32, by: Option<u8>) {
        if let Some(index) = self.index(column)
            && cost < self.costs[index]
        {
            (self.costs[index], self.came_by[index]) = (cost, by);
            self.open.push(Reverse((cost + self.remaining(column), column)));
        }
    }

    fn remaining(&self, from: Column) -> u32 {
        let [dx, dz] = [0, 1].map(|i| from[i].abs_diff(self.goal[i]));
        STRAIGHT * dx.max(dz) + (DIAGONAL - STRAIGHT) * dx.min(dz)
    }

    fn index(&self, column: Column) -> Option<usize> {
        let [x, z] = [0, 1].map(|i| column[i] - self.corner[i]);
        let inside = (0..self.size[0]).contains(&x) && (0..self.size[1]).contains(&z);
        inside.then(|| (z * self.size[0] + x) as usize)
    }

    fn path(&self) -> Vec<Column> {
        let back = |&[x, z]: &Column| {
            let [dx, dz] = MOVES[usize::from(self.came_by[self.index([x, z])?]?)];
            Some([x - dx, z - dz])
        };
        let mut path: Vec<_> = iter::successors(Some(self.goal), back).collect();
        path.reverse();
        path
    }
}
