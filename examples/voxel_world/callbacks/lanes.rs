//! A queue with priorities, whose items can be cancelled or moved while they wait.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

#[derive(Clone, Copy)]
pub enum Priority {
    High,
    Normal,
    Low,
}

/// Shared by the callbacks and jobs of one piece of work.
#[derive(Clone)]
pub struct Ticket(Arc<Flags>);

struct Flags {
    lane: AtomicUsize,
    cancelled: AtomicBool,
}

impl Ticket {
    pub fn new(priority: Priority) -> Self {
        Self(Arc::new(Flags { lane: (priority as usize).into(), cancelled: false.into() }))
    }

    pub fn cancel(&self) {
        self.0.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Relaxed)
    }

    /// Returns whether that changed it. Items that are already queued move at the next `sort`.
    pub fn set_priority(&self, priority: Priority) -> bool {
        self.0.lane.swap(priority as usize, Relaxed) != priority as usize
    }

    fn lane(&self) -> usize {
        self.0.lane.load(Relaxed)
    }
}

pub struct Lanes<T>([VecDeque<(Ticket, T)>; 3]);

impl<T> Lanes<T> {
    pub fn push_back(&mut self, ticket: Ticket, item: T) {
        self.0[ticket.lane()].push_back((ticket, item));
    }

    pub fn push_front(&mut self, ticket: Ticket, item: T) {
        self.0[ticket.lane()].push_front((ticket, item));
    }

    pub fn pop(&mut self) -> Option<(Ticket, T)> {
        self.0.iter_mut().find_map(VecDeque::pop_front)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(VecDeque::is_empty)
    }

    pub fn sort(&mut self) {
        for (ticket, item) in mem::take(&mut self.0).into_iter().flatten() {
            self.push_back(ticket, item);
        }
    }
}

impl<T> Default for Lanes<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}
