//! Where a task is among the queues.

use super::shelves::ShelfKey;
use super::{AccountKey, Lane};
use crate::base::collections::Linked;
use crate::policy::Track;

/// The role of the links that put a task in a queue.
pub(crate) struct Queued;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Position {
    /// It is running, or waits for something.
    #[default]
    Out,
    Ready(Lane),
    /// It joins the lane when the next frame begins.
    NextFrame(Lane),
    /// It is to be dropped or, if it is not cancelled, waits for the clean-up ahead of it. The flag
    /// says that other clean-up has led to this.
    Cleanup(Track, bool),
    /// Ready, but paused.
    Parked,
}

impl Position {
    /// The lane in which it is ready now.
    #[inline]
    pub(crate) fn lane(self) -> Option<Lane> {
        let Self::Ready(lane) = self else { return None };
        Some(lane)
    }
}

/// The part of a task that the queues own.
#[derive(Default)]
pub(crate) struct Seat {
    pub(super) position: Position,
    /// The account in whose queues it is, or last was. `None` is the root.
    pub(super) account: Option<AccountKey>,
    /// The shelf that it is on, or from which it got the running turn.
    pub(super) shelf: Option<ShelfKey>,
    /// With a shelf, its number in the order of shelving. Otherwise the first frame that could serve
    /// it. Whole lists move without a visit to their tasks, so from then `NextFrame` means `Ready`.
    pub(super) stamp: u32,
}

impl Seat {
    #[inline]
    pub(crate) fn is_out(&self) -> bool {
        matches!(self.position, Position::Out)
    }

    #[inline]
    pub(crate) fn is_shelved(&self) -> bool {
        self.shelf.is_some()
    }

    #[inline]
    pub(crate) fn account(&self) -> Option<AccountKey> {
        self.account
    }

    /// Chooses the account for a task that is out.
    #[inline]
    pub(crate) fn assign(&mut self, account: Option<AccountKey>) {
        debug_assert!(self.is_out());
        (self.account, self.shelf) = (account, None);
    }

    /// For a task that goes to a `position` outside the lanes.
    pub(crate) fn leave_for(&mut self, position: Position) {
        debug_assert!(self.is_out());
        (self.position, self.shelf) = (position, None);
    }

    /// Undoes `leave_for`, and says where the task was.
    pub(crate) fn come_back(&mut self) -> Position {
        std::mem::take(&mut self.position)
    }
}

/// What the queues hold.
pub(crate) trait Seated: Linked<Queued> {
    fn seat(&self) -> &Seat;
    fn seat_mut(&mut self) -> &mut Seat;
    /// The low bits of the frame of its last step, or else of the one in which it was made.
    fn last_frame(&self) -> u32;
}
