//! Where a task is among the queues.

use super::AccountKey;
use crate::base::collections::Linked;
use crate::policy::Lane;

/// The role of the links that put a task in a queue.
pub(crate) struct Queued;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Position {
    /// It is running, or waits for something.
    #[default]
    Out,
    Ready(Lane),
    /// Ready, but its step did not fit when it was last looked at.
    Held(Lane),
    /// It joins the lane when the next frame begins.
    NextFrame(Lane),
    /// It is to be dropped or, if it is not cancelled, waits for the clean-up ahead of it.
    Cleanup,
    /// Ready, but with the group that has paused it.
    Parked,
}

impl Position {
    /// The lane in which it is ready now.
    #[inline]
    pub(crate) fn lane(self) -> Option<Lane> {
        match self {
            Self::Ready(lane) | Self::Held(lane) => Some(lane),
            Self::Out | Self::NextFrame(_) | Self::Cleanup | Self::Parked => None,
        }
    }
}

/// The part of a task that the queues own.
#[derive(Default)]
#[repr(C)] // With its padding last, a new slot would be built on the stack and then copied.
pub(crate) struct Seat {
    pub(super) position: Position,
    /// It is on a shelf, or has not been queued anew since it left one.
    pub(super) is_stamped: bool,
    /// The account in whose queues it is, or last was. `None` is the root.
    pub(super) account: Option<AccountKey>,
    /// For `NextFrame`, the frame in which that was true: whole lists move without a visit to their
    /// tasks, so in any later frame it means `Ready`. On a shelf, its number in the order of holding.
    pub(super) stamp: u32,
}

impl Seat {
    #[inline(always)]
    pub(crate) fn is_out(&self) -> bool {
        self.position == Position::Out
    }

    #[inline(always)]
    pub(crate) fn account(&self) -> Option<AccountKey> {
        self.account
    }

    /// Chooses the account for a task that is out.
    #[inline(always)]
    pub(crate) fn assign(&mut self, account: Option<AccountKey>) {
        debug_assert!(self.is_out());
        self.account = account;
    }

    pub(crate) fn park(&mut self) {
        debug_assert!(self.is_out());
        self.position = Position::Parked;
    }

    pub(crate) fn unpark(&mut self) {
        debug_assert_eq!(self.position, Position::Parked);
        self.position = Position::Out;
    }
}

/// What the queues hold.
pub(crate) trait Seated: Linked<Queued> {
    fn seat(&self) -> &Seat;
    fn seat_mut(&mut self) -> &mut Seat;
}
