//! Tiny steps, which would cost more to learn from one by one than to run.

use super::Recent;
use crate::base::Nanos;

/// How many are learned from at once.
const SIZE: u32 = 256;

/// The latest tiny steps of one class. They are only added up, while its room is taken not to change.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub(super) struct Batch {
    /// The band of the class, or `CLOSED`.
    pub(super) band: u8,
    pub(super) count: u32,
    pub(super) total: u32,
    pub(super) largest: u32,
    /// The class's room, and the scale that it is for.
    room: Nanos,
    scale: Nanos,
}

impl Batch {
    pub(super) const CLOSED: Self = Self::open(u8::MAX, 0, 0);

    pub(super) const fn open(band: u8, room: Nanos, scale: Nanos) -> Self {
        Self { band, count: 0, total: 0, largest: 0, room, scale }
    }

    #[inline(always)]
    pub(super) fn room(&self, recent: &Recent, scale: Nanos) -> Option<Nanos> {
        (self.band == recent.band() && self.scale == scale).then_some(self.room)
    }

    /// Adds a tiny step, and says whether it belongs here.
    #[inline(always)]
    pub(super) fn add(&mut self, recent: &Recent, cost: u32) -> bool {
        let belongs = self.band == recent.band() && self.count < SIZE;
        if belongs {
            (self.count, self.total) = (self.count + 1, self.total + cost);
            if cost > self.largest {
                self.largest = cost;
            }
        }
        belongs
    }
}
