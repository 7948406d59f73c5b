//! Game time: a tree of clocks, each a scaled copy of its parent.
//!
//! Only the root is ever advanced. A child works its time out from its parent's when asked, so a
//! frame visits no group, and a pause touches one.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use crate::policy::Nanos;
use crate::time::timers::Timers;

/// A frame, as one task sees it: the times are those of the task's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The frame's number. The first frame is 1; a flush before it sees 0.
    pub index: u64,
    /// The game time at the start of the frame.
    pub time: Duration,
    /// The game time that has passed since the previous frame or, from [`frames`](crate::frames),
    /// since the previous item.
    pub delta: Duration,
}

/// A [`Frame`] in plain integers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reading {
    pub(crate) index: u64,
    pub(crate) time: Nanos,
    pub(crate) delta: Nanos,
}

impl From<Reading> for Frame {
    fn from(Reading { index, time, delta }: Reading) -> Self {
        Self { index, time: Duration::from_nanos(time), delta: Duration::from_nanos(delta) }
    }
}

pub(crate) struct GameTime {
    pub(super) parent: Option<Rc<GameTime>>,
    /// This clock's reading when its rate last changed. For the root, its current reading.
    anchor: Cell<Reading>,
    /// The parent's time at that moment.
    parent_anchor: Cell<Nanos>,
    /// Zero while paused.
    rate: Cell<f64>,
    pub(super) timers: Timers,
}

impl GameTime {
    /// A child starts at its parent's time.
    pub(crate) fn new(parent: Option<Rc<Self>>) -> Rc<Self> {
        let anchor = parent.as_ref().map_or_else(Reading::default, |parent| parent.read());
        Rc::new(Self {
            parent,
            anchor: Cell::new(anchor),
            parent_anchor: Cell::new(anchor.time),
            rate: Cell::new(1.0),
            timers: Timers::default(),
        })
    }

    /// Begins a frame. Only for the root.
    pub(crate) fn advance(&self, delta: Nanos) {
        let before = self.anchor.get();
        let time = before.time.saturating_add(delta);
        self.anchor.set(Reading { index: before.index + 1, time, delta: time - before.time });
    }

    pub(crate) fn read(&self) -> Reading {
        let anchor = self.anchor.get();
        match self.parent.as_ref().map(|parent| parent.read()) {
            Some(parent) if parent.index != anchor.index => {
                let time = self.at(parent.time);
                Reading {
                    index: parent.index,
                    time,
                    delta: time - self.at(parent.time - parent.delta),
                }
            }
            _ => anchor,
        }
    }

    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.read().time
    }

    /// Changes the rate from the next frame on. Only for a child.
    pub(crate) fn set_rate(self: &Rc<Self>, rate: f64) {
        self.anchor.set(self.read());
        self.parent_anchor.set(self.parent.as_ref().map_or(0, |parent| parent.now()));
        self.rate.set(rate);
        self.repost_all();
    }

    /// This clock's time when its parent's is `parent_time`.
    fn at(&self, parent_time: Nanos) -> Nanos {
        let (span, rate) = (parent_time.saturating_sub(self.parent_anchor.get()), self.rate.get());
        // A float cannot hold every `u64`, so the usual rate stays in integers. The cast saturates.
        let scaled = if rate == 1.0 { span } else { (span as f64 * rate).round() as Nanos };
        self.anchor.get().time.saturating_add(scaled)
    }

    /// The parent's time when this clock reaches `time`, or a little before; never after. `None` if
    /// it never will at this rate.
    pub(super) fn parent_time_for(&self, time: Nanos) -> Option<Nanos> {
        let (span, rate) = (time.saturating_sub(self.anchor.get().time), self.rate.get());
        let unscaled = if rate == 1.0 || span == 0 {
            span
        } else if rate == 0.0 {
            return None;
        } else {
            // Errs early by more than `at` and this division can round.
            ((span - 1) as f64 / rate * (1.0 - 8.0 * f64::EPSILON)) as Nanos
        };
        self.parent_anchor.get().checked_add(unscaled)
    }
}
