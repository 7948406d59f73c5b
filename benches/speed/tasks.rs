//! What one check, switch, resume or spawn costs.

use std::cell::Cell;
use std::rc::Rc;

use crate::ours::{self, Setup};
use crate::pairs::{Subject, alternate};
use crate::peers::{self, AsyncExecutor, Futures, Tokio};
use crate::plain;

#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    /// One task checks the time after each of its empty steps.
    Check,
    /// Tasks yield to each other for the whole budget.
    Switch,
    /// Tasks each run once a frame.
    Resume,
    /// Empty tasks are spawned, and run to their end.
    Spawn,
}

impl Load {
    pub const ALL: [Self; 4] = [Self::Check, Self::Switch, Self::Resume, Self::Spawn];

    pub fn name(self) -> &'static str {
        match self {
            Self::Check => "check with time left",
            Self::Switch => "task switch, 100 tasks",
            Self::Resume => "per-frame resume, 5,000 tasks",
            Self::Spawn => "spawn and finish, 1,000 at a time",
        }
    }

    pub fn tasks(self) -> usize {
        match self {
            Self::Check => 1,
            Self::Switch => 100,
            Self::Resume => 5_000,
            Self::Spawn => 1_000,
        }
    }
}

/// Counts operations where they happen, so that every subject is credited only with what it did.
#[derive(Clone, Default)]
pub struct Count(Rc<Cell<u64>>);

impl Count {
    #[inline]
    pub fn add(&self) {
        self.0.set(self.0.get() + 1);
    }

    pub fn get(&self) -> u64 {
        self.0.get()
    }

    pub fn of(self, mut frame: impl FnMut() + 'static) -> Subject {
        Box::new(move || {
            frame();
            self.0.take()
        })
    }
}

pub fn compare(load: Load) {
    println!("\n{}", load.name());
    println!("  {:<44}{:>10}{:>10}{:>10}", "against", "ours, ns", "peer, ns", "speed-up");
    let row = |name: &str, setup, peer| {
        let result = alternate(ours::subject(load, setup), peer);
        println!("  {name:<44}{:>10.1}{:>10.1}{:>9.2}x", result.first, result.second, result.ratio);
    };
    row("async-executor", Setup::Plain, peers::subject::<AsyncExecutor>(load));
    row(
        "async-executor, with our tasks in a group",
        Setup::Grouped,
        peers::subject::<AsyncExecutor>(load),
    );
    row("tokio LocalSet, no deadline", Setup::Plain, peers::subject::<Tokio>(load));
    row("futures LocalPool, no deadline", Setup::Plain, peers::subject::<Futures>(load));
    row("plain callback queue", Setup::Plain, plain::subject(load));
    if load != Load::Check {
        let result =
            alternate(ours::subject(load, Setup::Named), ours::subject(load, Setup::Recorded));
        println!("  the recorder adds {:.1} ns to a named task's turn", result.difference);
    }
}
