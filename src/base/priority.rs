//! The four priorities, and small containers indexed by them.

use std::ops::{Index, IndexMut};

/// Which work goes first.
///
/// Higher priority goes first, unless a group is owed its
/// [minimum share](crate::Group::set_min_share), and work of one priority shares the time. Low-priority work
/// that never gets a chance is given a step now and then; see
/// [`Builder::overdue_after`](crate::Builder::overdue_after).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Priority {
    /// Gets one turn at the start of every frame, even past the deadline, and counts as `High`
    /// beyond that turn. For the little that must never skip a frame.
    Critical,
    /// Goes before `Normal`.
    High,
    /// The default.
    #[default]
    Normal,
    /// Uses the time that the others leave.
    Low,
}

impl Priority {
    /// Highest first.
    pub(crate) const ALL: [Self; 4] = [Self::Critical, Self::High, Self::Normal, Self::Low];

    /// The position in [`Self::ALL`]: a smaller rank goes first.
    #[inline]
    pub(crate) fn rank(self) -> u8 {
        self as u8
    }

    pub(crate) fn outranks(self, other: Self) -> bool {
        self.rank() < other.rank()
    }

    pub(crate) fn or_higher(self, other: Self) -> Self {
        if other.outranks(self) { other } else { self }
    }

    #[inline]
    pub(crate) fn at_most_high(self) -> Self {
        if self == Self::Critical { Self::High } else { self }
    }
}

/// One `T` for each priority.
#[derive(Debug, Default)]
pub(crate) struct PerPriority<T>([T; 4]);

impl<T> PerPriority<T> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter()
    }
}

impl<T> Index<Priority> for PerPriority<T> {
    type Output = T;

    #[inline]
    fn index(&self, priority: Priority) -> &T {
        &self.0[priority as usize]
    }
}

impl<T> IndexMut<Priority> for PerPriority<T> {
    #[inline]
    fn index_mut(&mut self, priority: Priority) -> &mut T {
        &mut self.0[priority as usize]
    }
}

/// A set of priorities that fits an atomic byte.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PrioritySet(pub(crate) u8);

impl PrioritySet {
    #[inline]
    pub(crate) fn set(&mut self, priority: Priority, present: bool) {
        let bit = 1 << priority.rank();
        self.0 = if present { self.0 | bit } else { self.0 & !bit };
    }

    #[inline]
    pub(crate) fn contains(self, priority: Priority) -> bool {
        self.0 & (1 << priority.rank()) != 0
    }

    #[inline]
    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    #[inline]
    pub(crate) fn highest(self) -> Option<Priority> {
        Priority::ALL.get(self.0.trailing_zeros() as usize).copied()
    }

    /// Highest first.
    #[inline]
    pub(crate) fn iter(mut self) -> impl Iterator<Item = Priority> {
        std::iter::from_fn(move || self.highest().inspect(|_| self.0 &= self.0 - 1))
    }
}

#[cfg(test)]
mod tests {
    use super::Priority::*;
    use super::*;

    #[test]
    fn only_critical_is_lowered_to_high() {
        assert_eq!(Priority::ALL.map(Priority::at_most_high), [High, High, Normal, Low]);
    }

    #[test]
    fn values_are_listed_highest_first() {
        let mut values = PerPriority::default();
        (values[Critical], values[Low]) = (1, 4);
        assert!(values.iter().eq(&[1, 0, 0, 4]));
    }

    #[test]
    fn a_set_yields_its_highest_member() {
        let mut set = PrioritySet::default();
        assert_eq!(set.highest(), None);
        for priority in [Low, High, High] {
            set.set(priority, true);
        }
        assert_eq!(Priority::ALL.map(|p| set.contains(p)), [false, true, false, true]);
        assert_eq!(set.union(set).highest(), Some(High));
        set.set(High, false);
        set.set(Normal, false);
        assert_eq!(set.highest(), Some(Low));
        assert_eq!(PrioritySet::default().union(set), set);
    }
}
