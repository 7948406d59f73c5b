//! Game time: a tree of clocks, each a scaled copy of its parent.
//!
//! Only the root is ever advanced. A child works its time out from its parent's when asked, so a
//! frame visits no group, and a pause touches one. It keeps the answer for the rest of the frame.
//!
//! A tree may be deeper than any stack, so nothing here recurses, not even `Drop`.

use std::cell::Cell;
use std::iter;
use std::rc::Rc;
use std::time::Duration;

use crate::base::Nanos;
use crate::time::timers::{Serials, Timers};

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

/// What the clocks under one root share.
#[derive(Default)]
struct Tree {
    /// The index of the root's reading. A clock whose reading has another is out of date.
    frame: Cell<u64>,
    /// Room for [`GameTime::catch_up`], and empty outside it.
    path: Cell<Vec<Rc<GameTime>>>,
    serials: Serials,
}

pub(crate) struct GameTime {
    pub(super) parent: Option<Rc<GameTime>>,
    tree: Rc<Tree>,
    /// The latest that was worked out. If it is up to date, so are those of all clocks above.
    reading: Cell<Reading>,
    /// This clock's time when its rate last changed.
    anchor: Cell<Nanos>,
    /// The parent's time at that moment.
    parent_anchor: Cell<Nanos>,
    /// Zero while paused.
    rate: Cell<f64>,
    pub(super) timers: Timers,
}

impl GameTime {
    /// A child starts at its parent's time.
    pub(crate) fn new(parent: Option<Rc<Self>>) -> Rc<Self> {
        let reading = parent.as_ref().map_or_else(Reading::default, |parent| parent.read());
        Rc::new(Self {
            tree: parent.as_ref().map_or_else(Rc::default, |parent| parent.tree.clone()),
            parent,
            reading: Cell::new(reading),
            anchor: Cell::new(reading.time),
            parent_anchor: Cell::new(reading.time),
            rate: Cell::new(1.0),
            timers: Timers::default(),
        })
    }

    /// Begins a frame. Only for a root.
    pub(crate) fn advance(&self, delta: Nanos) {
        debug_assert!(self.parent.is_none(), "a child follows its parent");
        let before = self.reading.get();
        let (index, time) = (before.index + 1, before.time.saturating_add(delta));
        self.reading.set(Reading { index, time, delta: time - before.time });
        self.tree.frame.set(index);
    }

    #[inline]
    pub(crate) fn read(&self) -> Reading {
        if self.is_stale() {
            self.catch_up();
        }
        self.reading.get()
    }

    #[inline]
    pub(crate) fn now(&self) -> Nanos {
        self.read().time
    }

    /// Whether this clock is `root`, or lies below it.
    pub(crate) fn follows(&self, root: &Self) -> bool {
        Rc::ptr_eq(&self.tree, &root.tree)
    }

    pub(super) fn serials(&self) -> &Serials {
        &self.tree.serials
    }

    /// How far this clock moves, at the present rates, while its root moves by `span`.
    pub(crate) fn scaled(&self, span: Nanos) -> Nanos {
        let path = iter::successors(Some(self), |clock| clock.parent.as_deref());
        // The cast saturates, and makes zero of the NaN that a pause gives after an overflow.
        path.fold(span as f64, |span, clock| span * clock.rate.get()).round() as Nanos
    }

    /// Changes the rate from the next frame on. Only for a child.
    pub(crate) fn set_rate(self: &Rc<Self>, rate: f64) {
        self.anchor.set(self.now());
        self.parent_anchor.set(self.parent.as_ref().map_or(0, |parent| parent.now()));
        self.rate.set(rate);
        self.repost_all();
    }

    #[inline]
    fn is_stale(&self) -> bool {
        self.reading.get().index != self.tree.frame.get()
    }

    /// Brings this clock up to date, after the stale ones above it.
    fn catch_up(&self) {
        let above = iter::successors(self.parent.as_ref(), |clock| clock.parent.as_ref());
        let mut stale = above.take_while(|clock| clock.is_stale()).peekable();
        if stale.peek().is_some() {
            let mut path = self.tree.path.take();
            path.extend(stale.cloned());
            path.drain(..).rev().for_each(|clock| clock.follow_parent());
            self.tree.path.set(path);
        }
        self.follow_parent();
    }

    fn follow_parent(&self) {
        let parent = self.parent.as_ref().expect("a root is never stale").reading.get();
        let time = self.at(parent.time);
        let delta = time - self.at(parent.time - parent.delta);
        self.reading.set(Reading { index: parent.index, time, delta });
    }

    /// This clock's time when its parent's is `parent_time`.
    fn at(&self, parent_time: Nanos) -> Nanos {
        let (span, rate) = (parent_time.saturating_sub(self.parent_anchor.get()), self.rate.get());
        // A float cannot hold every `u64`, so the usual rate stays in integers. The cast saturates.
        let scaled = if rate == 1.0 { span } else { (span as f64 * rate).round() as Nanos };
        self.anchor.get().saturating_add(scaled)
    }

    /// The parent's time when this clock reaches `time`, or a little before; never after. `None` if
    /// it never will at this rate.
    pub(super) fn parent_time_for(&self, time: Nanos) -> Option<Nanos> {
        let (span, rate) = (time.saturating_sub(self.anchor.get()), self.rate.get());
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

impl Drop for GameTime {
    /// It has no timers left: each holds its clock, and a child with any holds its parent.
    fn drop(&mut self) {
        let mut parent = self.parent.take();
        while let Some(mut clock) = parent.and_then(Rc::into_inner) {
            parent = clock.parent.take();
        }
    }
}

#[cfg(test)]
mod tests;
