//! The names of the ready queues.

use std::ops::{Index, IndexMut};

use crate::base::Priority;

/// Why a task is ready. Within a priority, earlier reasons go first, up to a share of the time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reason {
    /// The frame that it waited for has come.
    Frame,
    /// Something else that it waited for has happened.
    Woken,
    /// It is new, or has more work than its slice holds.
    Round,
}

/// A priority and a [`Reason`], in the order in which they are served. `Critical` tasks wait in the
/// `High` lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    HighFrame,
    HighWoken,
    HighRound,
    NormalFrame,
    NormalWoken,
    NormalRound,
    LowFrame,
    LowWoken,
    LowRound,
}

impl Lane {
    pub(crate) const ALL: [Self; 9] = [
        Self::HighFrame,
        Self::HighWoken,
        Self::HighRound,
        Self::NormalFrame,
        Self::NormalWoken,
        Self::NormalRound,
        Self::LowFrame,
        Self::LowWoken,
        Self::LowRound,
    ];

    #[inline(always)]
    pub(crate) fn new(priority: Priority, reason: Reason) -> Self {
        match (priority, reason) {
            (Priority::Critical | Priority::High, Reason::Frame) => Self::HighFrame,
            (Priority::Critical | Priority::High, Reason::Woken) => Self::HighWoken,
            (Priority::Critical | Priority::High, Reason::Round) => Self::HighRound,
            (Priority::Normal, Reason::Frame) => Self::NormalFrame,
            (Priority::Normal, Reason::Woken) => Self::NormalWoken,
            (Priority::Normal, Reason::Round) => Self::NormalRound,
            (Priority::Low, Reason::Frame) => Self::LowFrame,
            (Priority::Low, Reason::Woken) => Self::LowWoken,
            (Priority::Low, Reason::Round) => Self::LowRound,
        }
    }

    #[inline(always)]
    pub(crate) fn priority(self) -> Priority {
        [Priority::High, Priority::Normal, Priority::Low][self as usize / 3]
    }

    #[inline]
    pub(crate) fn reason(self) -> Reason {
        match self {
            Self::HighFrame | Self::NormalFrame | Self::LowFrame => Reason::Frame,
            Self::HighWoken | Self::NormalWoken | Self::LowWoken => Reason::Woken,
            Self::HighRound | Self::NormalRound | Self::LowRound => Reason::Round,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LaneSet(u16);

impl LaneSet {
    #[inline(always)]
    pub(super) fn insert(&mut self, lane: Lane) {
        self.0 |= 1 << lane as u16;
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, lane: Lane) {
        self.0 &= !(1 << lane as u16);
    }

    #[inline(always)]
    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline(always)]
    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub(super) fn contains(self, lane: Lane) -> bool {
        self.0 & (1 << lane as u16) != 0
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline(always)]
    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The lane that is served first.
    #[inline(always)]
    pub(super) fn first(self) -> Option<Lane> {
        Lane::ALL.get(self.0.trailing_zeros() as usize).copied()
    }

    #[inline]
    pub(crate) fn iter(mut self) -> impl Iterator<Item = Lane> {
        std::iter::from_fn(move || self.first().inspect(|_| self.0 &= self.0 - 1))
    }
}

impl FromIterator<Lane> for LaneSet {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Lane>>(lanes: I) -> Self {
        Self(lanes.into_iter().fold(0, |set, lane| set | 1 << lane as u16))
    }
}

/// One `T` for each lane.
#[derive(Default)]
pub(super) struct PerLane<T>([T; 9]);

impl<T> PerLane<T> {
    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl<T> Index<Lane> for PerLane<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, lane: Lane) -> &T {
        &self.0[lane as usize]
    }
}

impl<T> IndexMut<Lane> for PerLane<T> {
    #[inline(always)]
    fn index_mut(&mut self, lane: Lane) -> &mut T {
        &mut self.0[lane as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lane_is_its_priority_and_its_reason() {
        assert_eq!(Lane::ALL.map(|lane| Lane::new(lane.priority(), lane.reason())), Lane::ALL);
        assert_eq!(Lane::new(Priority::Critical, Reason::Woken), Lane::HighWoken);
    }

    #[test]
    fn a_set_gives_its_lanes_in_the_order_of_service() {
        let mut set = LaneSet::default();
        assert!(set.is_empty());
        [Lane::LowRound, Lane::HighWoken, Lane::NormalFrame, Lane::LowRound]
            .into_iter()
            .for_each(|lane| set.insert(lane));
        set.remove(Lane::NormalFrame);
        set.remove(Lane::HighFrame);
        assert!(set.iter().eq([Lane::HighWoken, Lane::LowRound]));
        assert!(set.contains(Lane::LowRound) && !set.contains(Lane::LowWoken) && !set.is_empty());
    }
}
