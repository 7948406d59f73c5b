//! The demand on the game. It comes from the seed alone, so it is the same however fast it is served.
//!
//! As in a real game it is uneven: a trickle in every frame, and bursts several budgets long.

use std::collections::HashMap;
use std::f32::consts::TAU;
use std::time::Duration;

use fastrand::Rng;

use super::ground::{MAP_TILES, TILE};
use super::voxels::Dig;
use super::{Column, FRAME, FRAMES_PER_SECOND, TilePos};

pub type AgentId = usize;

/// Miners dig and never die, so no dig depends on whether it came before a death.
const MINERS: usize = 24;
const SOLDIERS: usize = 48;

/// The player takes a portal this often, and the whole view must load again.
const PORTAL_FRAMES: u64 = 4 * FRAMES_PER_SECOND;
/// No orders are given in the last frames, so that work can finish inside the game.
const QUIET_FRAMES: u64 = 24;

#[derive(Clone, Copy)]
pub enum Order {
    Dig(AgentId, Dig),
    Walk(Walk),
    Die(AgentId),
}

#[derive(Clone, Copy)]
pub struct Walk {
    /// Unique, and higher for an agent's later walks.
    pub id: usize,
    pub agent: AgentId,
    pub from: Column,
    pub to: Column,
}

pub struct Script {
    /// Where the player's round of the map begins, in radians.
    start: f32,
    /// By frame. Frame 0 is loading.
    orders: Vec<Vec<Order>>,
    volleys: HashMap<u64, Column>,
    pub walks: usize,
    pub digs: usize,
    pub deaths: usize,
}

impl Script {
    pub fn new(seed: u64, frames: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let orders = vec![Vec::new(); frames as usize + 1];
        let mut script = Self {
            start: TAU * rng.f32(),
            orders,
            volleys: HashMap::new(),
            walks: 0,
            digs: 0,
            deaths: 0,
        };
        let mut soldiers: Vec<AgentId> = (MINERS..MINERS + SOLDIERS).collect();
        let (mut next_march, mut next_shift) = (rng.u64(10..30), rng.u64(30..60));
        for frame in 1..frames.saturating_sub(QUIET_FRAMES) {
            if rng.u8(..5) == 0 {
                let miner = rng.usize(..MINERS);
                script.walk(rng, frame, miner);
            }
            if rng.u8(..8) == 0 {
                let miner = rng.usize(..MINERS);
                script.tunnel(rng, frame, miner);
            }
            if rng.u8(..10) == 0 {
                let from = script.place_near_player(rng, frame);
                script.volleys.insert(frame, from);
            }
            if frame == next_march {
                script.march(rng, frame, &mut soldiers);
                next_march += rng.u64(35..65);
            }
            if frame == next_shift {
                (0..MINERS / 2).for_each(|miner| script.tunnel(rng, frame, miner));
                next_shift += rng.u64(70..130);
            }
        }
        script
    }

    pub fn frames(&self) -> u64 {
        self.orders.len() as u64 - 1
    }

    pub fn orders(&self, frame: u64) -> &[Order] {
        self.orders.get(frame as usize).map_or(&[], Vec::as_slice)
    }

    /// Where a volley is fired from in this frame, if one is.
    pub fn volley(&self, frame: u64) -> Option<Column> {
        self.volleys.get(&frame).copied()
    }

    /// The player goes round the map at about a tile and a half a second.
    pub fn player(&self, frame: u64) -> TilePos {
        let angle = self.start + frame as f32 / 360.0 + 2.0 * (frame / PORTAL_FRAMES) as f32;
        let [x, z] = [angle.cos(), angle.sin()].map(|c| MAP_TILES / 2 + (9.0 * c).round() as i32);
        TilePos(x, z)
    }

    /// How many times a timer with this period fires before the last frame.
    pub fn beats(&self, period: Duration) -> u64 {
        beats_by(self.frames() - 1, period)
    }

    /// A squad needs paths all at once, and a few of its soldiers fall a moment later.
    fn march(&mut self, rng: &mut Rng, frame: u64, soldiers: &mut [AgentId]) {
        rng.shuffle(soldiers);
        for soldier in &mut soldiers[..rng.usize(SOLDIERS / 2..=SOLDIERS)] {
            self.walk(rng, frame, *soldier);
            if rng.u8(..8) == 0 {
                self.give(frame + rng.u64(1..6), Order::Die(*soldier));
                *soldier = MINERS + SOLDIERS + self.deaths; // a recruit
                self.deaths += 1;
            }
        }
    }

    fn walk(&mut self, rng: &mut Rng, frame: u64, agent: AgentId) {
        let from = self.place_near_player(rng, frame);
        let (bearing, distance) = (TAU * rng.f32(), rng.u8(60..140));
        let [dx, dz] = [bearing.cos(), bearing.sin()].map(|c| (c * f32::from(distance)) as i32);
        let to = [from[0] + dx, from[1] + dz];
        self.give(frame, Order::Walk(Walk { id: self.walks, agent, from, to }));
        self.walks += 1;
    }

    /// Strokes in quick succession, so that a tile changes while its mesh is being built.
    fn tunnel(&mut self, rng: &mut Rng, frame: u64, miner: AgentId) {
        let TilePos(x, z) = self.player(frame);
        let tile = TilePos(x + rng.i32(-3..=3), z + rng.i32(-3..=3));
        let [x, y, z] = [rng.i32(3..TILE / 2), rng.i32(4..14), rng.i32(3..TILE - 3)];
        for stroke in 0..3 {
            let dig = Dig { tile, at: [x + 4 * stroke, y, z] };
            self.give(frame + 2 * stroke as u64, Order::Dig(miner, dig));
            self.digs += 1;
        }
    }

    fn place_near_player(&self, rng: &mut Rng, frame: u64) -> Column {
        self.player(frame).corner().map(|c| c + rng.i32(-TILE..2 * TILE))
    }

    fn give(&mut self, frame: u64, order: Order) {
        self.orders[frame as usize].push(order);
    }
}

/// How many times a timer with this period has fired when `frame` begins.
pub fn beats_by(frame: u64, period: Duration) -> u64 {
    (FRAME.as_nanos() * u128::from(frame) / period.as_nanos()) as u64
}
