//! What one switch, resume, spawn or check costs.

use std::rc::Rc;

use crate::ours::{self, Setup};
use crate::pairs::{Count, Subject, alternate, nanos};
use crate::peers::{self, AsyncExecutor, Futures, Tokio};
use crate::plain;
use crate::steps::{Cost, Spins};
use crate::support::{Filter, head, row};

pub const STEP: Cost = Cost::exactly(10_000);

#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    /// Tasks yield to each other for the whole budget.
    Switch,
    /// Tasks each run once a frame.
    Resume,
    /// Empty tasks are spawned, and run to their end.
    Spawn,
    /// One task checks the time after each of its empty steps.
    Check,
    /// The same, with steps of 10 µs. Their own time is left out.
    Step,
}

impl Load {
    pub fn tasks(self) -> usize {
        match self {
            Self::Switch => 100,
            Self::Resume => 5_000,
            Self::Spawn => 1_000,
            Self::Check | Self::Step => 1,
        }
    }

    pub fn subject(self, count: Count, steps: Rc<Spins>, frame: impl FnMut() + 'static) -> Subject {
        if self == Self::Step { steps.overhead_of(frame) } else { count.of(frame) }
    }
}

/// The word that chooses a column, its heading, and what framewise runs. No peer has shares.
const COLUMNS: [(&str, &str, Load, Setup); 7] = [
    ("switch", "switch, 100 tasks", Load::Switch, Setup::Plain),
    ("share", "switch, with a share", Load::Switch, Setup::Share),
    ("resume", "per-frame resume, 5,000 tasks", Load::Resume, Setup::Plain),
    ("share", "resume, with a share", Load::Resume, Setup::Share),
    ("spawn", "spawn and finish", Load::Spawn, Setup::Plain),
    ("check", "check with time left", Load::Check, Setup::Plain),
    ("step", "check after a 10 µs step", Load::Step, Setup::Plain),
];

pub fn compare(filter: &Filter) {
    let mut columns: Vec<_> = COLUMNS.into_iter().filter(|(word, ..)| filter.wants(word)).collect();
    if columns.is_empty() {
        return;
    }
    head("against", columns.iter().map(|(_, name, ..)| name));
    let against = |name, peer: fn(Load) -> Subject| {
        let cell = |&(_, _, load, setup)| alternate(ours::subject(load, setup), peer(load));
        row(name, columns.iter().map(cell));
    };
    against("async-executor in a deadline loop", peers::subject::<AsyncExecutor>);
    against("a plain callback queue", plain::subject);
    against("tokio's `LocalSet`, no deadline", peers::subject::<Tokio>);
    against("futures' `LocalPool`, no deadline", peers::subject::<Futures>);
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    against("compio-executor, no deadline", peers::subject::<peers::Compio>);

    columns.retain(|&(.., setup)| setup == Setup::Plain);
    if columns.is_empty() {
        return;
    }
    head("the cost, against without", columns.iter().map(|(_, name, ..)| name));
    let cost = |name, with, without| {
        let cell = |&(_, _, load, _)| {
            let cost = alternate(ours::subject(load, without), ours::subject(load, with));
            format!("{:.2}x ({}, {})", cost.ratio, nanos(cost.second), nanos(cost.first))
        };
        row(name, columns.iter().map(cell));
    };
    cost("in a nested group", Setup::Nested, Setup::Plain);
    cost("with the recorder on", Setup::Recorded, Setup::Named);
}
