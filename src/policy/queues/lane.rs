//! The names of the ready queues.

use std::ops::{Index, IndexMut};

use crate::base::Priority;

/// Why a task is ready. Within a priority, earlier reasons go first, up to a share of the time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Reason {
    /// The frame that it waited for has come.
    Frame,
    /// Something else that it waited for has happened.
    #[default]
    Woken,
    /// It has not started. Tasks with an endless slice stay here, in the order they came.
    New,
    /// It has more work than its slice holds.
    Round,
}

/// A priority and a [`Reason`], in the order in which they are served. `Critical` tasks wait in the
/// `High` lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    HighFrame,
    HighWoken,
    HighNew,
    HighRound,
    NormalFrame,
    NormalWoken,
    NormalNew,
    NormalRound,
    LowFrame,
    LowWoken,
    LowNew,
    LowRound,
}

impl Lane {
    pub(crate) const ALL: [Self; 12] = [
        Self::HighFrame,
        Self::HighWoken,
        Self::HighNew,
        Self::HighRound,
        Self::NormalFrame,
        Self::NormalWoken,
        Self::NormalNew,
        Self::NormalRound,
        Self::LowFrame,
        Self::LowWoken,
        Self::LowNew,
        Self::LowRound,
    ];

    #[inline]
    pub(crate) fn new(priority: Priority, reason: Reason) -> Self {
        use Lane::*;
        const LANES: [[Lane; 4]; 4] = [
            [HighFrame, HighWoken, HighNew, HighRound],
            [HighFrame, HighWoken, HighNew, HighRound],
            [NormalFrame, NormalWoken, NormalNew, NormalRound],
            [LowFrame, LowWoken, LowNew, LowRound],
        ];
        LANES[priority as usize][reason as usize]
    }

    #[inline]
    pub(crate) fn priority(self) -> Priority {
        [Priority::High, Priority::Normal, Priority::Low][self as usize / 4]
    }

    #[inline]
    pub(crate) fn reason(self) -> Reason {
        match self as u8 % 4 {
            0 => Reason::Frame,
            1 => Reason::Woken,
            2 => Reason::New,
            _ => Reason::Round,
        }
    }

    /// The lane that counts this one's wait for the overdue step. New tasks share the round lane's,
    /// or work that is starved would get twice the steps while some of it has not started.
    #[inline]
    pub(in crate::policy) fn waits_as(self) -> Self {
        Self::ALL[self as usize | (self as usize >> 1 & 1)]
    }

    /// The other lane that has this one's wait, or else this one.
    #[inline]
    pub(super) fn sharing_wait(self) -> Self {
        Self::ALL[self as usize ^ (self as usize >> 1 & 1)]
    }

    /// The lanes of its priority that are served before it.
    #[inline]
    pub(super) fn earlier(self) -> LaneSet {
        LaneSet((1 << self as u32) - (1 << (self as u32 & !3)))
    }

    pub(super) fn with_same_wait(self) -> LaneSet {
        [self, self.sharing_wait()].into_iter().collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct LaneSet(u32);

impl LaneSet {
    #[inline]
    pub(super) fn insert(&mut self, lane: Lane) {
        self.0 |= 1 << lane as u32;
    }

    #[inline]
    pub(super) fn remove(&mut self, lane: Lane) {
        self.0 &= !(1 << lane as u32);
    }

    #[inline]
    pub(super) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(super) fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    #[inline]
    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[inline]
    pub(super) fn contains(self, lane: Lane) -> bool {
        self.0 >> lane as u32 & 1 != 0
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// [`Lane::waits_as`], for each.
    pub(super) fn waits_as(self) -> Self {
        const NEW: u32 = 0b0100_0100_0100;
        Self(self.0 & !NEW | (self.0 & NEW) << 1)
    }

    /// The lane that is served first.
    #[inline]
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
        Self(lanes.into_iter().fold(0, |set, lane| set | 1 << lane as u32))
    }
}

/// One `T` for each lane.
#[derive(Default)]
pub(super) struct PerLane<T>([T; 12]);

impl<T> Index<Lane> for PerLane<T> {
    type Output = T;

    #[inline]
    fn index(&self, lane: Lane) -> &T {
        &self.0[lane as usize]
    }
}

impl<T> IndexMut<Lane> for PerLane<T> {
    #[inline]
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
    fn only_new_tasks_share_a_wait_with_another_lane() {
        for lane in Lane::ALL {
            let round = Lane::new(lane.priority(), Reason::Round);
            assert_eq!(lane.waits_as(), if lane.reason() == Reason::New { round } else { lane });
            let same = Lane::ALL.into_iter().filter(|it| it.waits_as() == lane.waits_as());
            assert_eq!(lane.with_same_wait(), same.collect());
            assert!(lane.with_same_wait().waits_as().iter().eq([lane.waits_as()]));
        }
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
