//! The names of the ready queues.

use super::Priority;

/// One ready queue. They are declared in the order in which they are served.
///
/// Each priority has two. Tasks that were waiting for something go in the *woken* lane, ahead of
/// the *round* lane, where new tasks and tasks with more work to do take turns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    HighWoken,
    HighRound,
    NormalWoken,
    NormalRound,
    LowWoken,
    LowRound,
    /// Cancelled tasks that are still to be dropped. The budget says when its turn comes.
    Cleanup,
}

impl Lane {
    pub(super) const ALL: [Self; 7] = [
        Self::HighWoken,
        Self::HighRound,
        Self::NormalWoken,
        Self::NormalRound,
        Self::LowWoken,
        Self::LowRound,
        Self::Cleanup,
    ];

    #[inline]
    pub(crate) fn woken(priority: Priority) -> Self {
        match priority {
            Priority::Critical | Priority::High => Self::HighWoken,
            Priority::Normal => Self::NormalWoken,
            Priority::Low => Self::LowWoken,
        }
    }

    #[inline]
    pub(crate) fn round(priority: Priority) -> Self {
        match priority {
            Priority::Critical | Priority::High => Self::HighRound,
            Priority::Normal => Self::NormalRound,
            Priority::Low => Self::LowRound,
        }
    }

    /// The round lane of the same priority.
    #[inline]
    pub(super) fn as_round(self) -> Self {
        match self {
            Self::HighWoken => Self::HighRound,
            Self::NormalWoken => Self::NormalRound,
            Self::LowWoken => Self::LowRound,
            other => other,
        }
    }

    /// The lane of the same kind at `priority`.
    pub(crate) fn at(self, priority: Priority) -> Self {
        match self {
            Self::HighWoken | Self::NormalWoken | Self::LowWoken => Self::woken(priority),
            _ => Self::round(priority),
        }
    }

    /// Whether this lane is served before any work of `priority`.
    #[inline]
    pub(crate) fn outranks(self, priority: Priority) -> bool {
        (self as u8) < Self::woken(priority) as u8
    }

    /// Whether this lane is served after all work of `priority`.
    #[inline]
    pub(crate) fn yields_to(self, priority: Priority) -> bool {
        self as u8 > Self::round(priority) as u8
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_priority_keeps_the_kind_of_lane() {
        assert_eq!(Lane::LowWoken.at(Priority::High), Lane::HighWoken);
        assert_eq!(Lane::HighRound.at(Priority::Low), Lane::LowRound);
    }

    #[test]
    fn both_lanes_of_a_priority_rank_alike() {
        for lane in [Lane::woken(Priority::Normal), Lane::round(Priority::Normal)] {
            assert_eq!(Priority::ALL.map(|p| lane.outranks(p)), [false, false, false, true]);
            assert_eq!(Priority::ALL.map(|p| lane.yields_to(p)), [true, true, false, false]);
        }
    }
}
