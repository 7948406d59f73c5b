//! What the gate has kept back during a poll, so that a `timeout` around it can be fair.

use crate::base::Nanos;

#[derive(Clone, Copy, Default)]
pub(crate) struct Arrivals {
    /// The lowest serial number among results and events that have come, but were not let through.
    oldest: Option<u64>,
    /// How long ago the earliest timer that was not let through was due.
    timer: Option<Nanos>,
    /// The branch that had been refused for longest was polled.
    has_head: bool,
}

impl Arrivals {
    pub(crate) fn note_arrival(&mut self, serial: u64) {
        self.oldest = Some(self.oldest.map_or(serial, |oldest| oldest.min(serial)));
    }

    pub(crate) fn note_timer(&mut self, late: Nanos) {
        self.timer = self.timer.max(Some(late));
    }

    pub(crate) fn note_head(&mut self) {
        self.has_head = true;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        other.oldest.into_iter().for_each(|serial| self.note_arrival(serial));
        self.timer = self.timer.max(other.timer);
        self.has_head |= other.has_head;
    }

    /// Whether any of it came in time for a limit that passed `late` ago. Only results up to the
    /// serial number `newest` count, or a steady supply of them would hold the limit off for ever.
    pub(crate) fn came_in_time(self, late: Nanos, newest: u64) -> bool {
        self.oldest.is_some_and(|serial| serial <= newest) || self.timer >= Some(late)
    }

    pub(crate) fn has_head(self) -> bool {
        self.has_head
    }
}
