//! The most recent ticks, turns and jobs, in a ring of fixed size.

use std::collections::TryReserveError;
use std::thread::{self, Thread};

use crate::base::label::Label;
use crate::base::name::Name;
use crate::base::{Line, Nanos};
use crate::policy::TickKind;

/// The thread that a job runs on.
#[derive(Clone)]
pub(crate) enum Worker {
    /// By its index. A `Thread` that went with every job would have two cores share its count.
    Own(usize),
    Other(Thread),
}

impl Worker {
    pub(crate) fn this_thread() -> Self {
        Self::Other(thread::current())
    }

    pub(crate) fn name(&self) -> String {
        match self {
            Self::Own(index) => format!("framewise-{index}"),
            Self::Other(thread) => thread.name().unwrap_or("worker").to_owned(),
        }
    }
}

impl PartialEq for Worker {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Own(a), Self::Own(b)) => a == b,
            (Self::Other(a), Self::Other(b)) => a.id() == b.id(),
            _ => false,
        }
    }
}

#[derive(Clone)]
pub(crate) enum What {
    /// Recorded when the tick ends, so it comes after its turns.
    Tick {
        kind: TickKind,
        frame: u64,
        deadline: Nanos,
        deferred: u32,
    },
    Turn {
        name: Name,
        label: Option<Label>,
        spawned_at: Line,
        resumed_at: Line,
    },
    Job {
        name: Name,
        spawned_at: Line,
        worker: Worker,
    },
}

#[derive(Clone)]
pub(crate) struct Event {
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) what: What,
}

#[derive(Default)]
pub(crate) struct Recorder {
    ring: Box<[Option<Event>]>,
    /// Where the next event goes, which is also where the oldest is.
    next: usize,
    overwritten: bool,
    on: bool,
}

impl Recorder {
    /// Discards what was recorded, and records into about `bytes` of memory.
    pub(crate) fn start(&mut self, bytes: usize) -> Result<(), TryReserveError> {
        let (mut ring, events) = (Vec::new(), (bytes / size_of::<Option<Event>>()).max(1));
        ring.try_reserve_exact(events)?;
        // Filling it now keeps page faults out of the frames that are being measured.
        ring.resize(events, None);
        *self = Self { ring: ring.into(), next: 0, overwritten: false, on: true };
        Ok(())
    }

    #[inline]
    pub(crate) fn is_on(&self) -> bool {
        self.on
    }

    pub(crate) fn stop(&mut self) {
        self.on = false;
    }

    #[inline(always)]
    pub(crate) fn record(&mut self, start: Nanos, end: Nanos, what: impl FnOnce() -> What) {
        if self.on {
            self.overwritten |=
                self.ring[self.next].replace(Event { start, end, what: what() }).is_some();
            self.next = if self.next + 1 == self.ring.len() { 0 } else { self.next + 1 };
        }
    }

    /// Oldest first. A tick that has lost some of its turns is left out, unless it is the only one.
    pub(crate) fn events(&self) -> impl Iterator<Item = &Event> + Clone {
        let (newer, older) = self.ring.split_at(self.next);
        let events = older.iter().chain(newer).flatten();
        let mut ticks =
            events.clone().enumerate().filter(|(_, event)| matches!(event.what, What::Tick { .. }));
        let partial = match (self.overwritten, ticks.next(), ticks.next()) {
            (true, Some((index, _)), Some(_)) => index + 1,
            _ => 0,
        };
        events.skip(partial)
    }
}
