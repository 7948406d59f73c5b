//! What one switch, resume, spawn or check costs.

use crate::ours::{self, Setup};
use crate::pairs::{Subject, alternate, nanos};
use crate::peers::{self, AsyncExecutor, Futures, Tokio};
use crate::plain;
use crate::support::{head, row};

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
}

impl Load {
    pub const ALL: [Self; 4] = [Self::Switch, Self::Resume, Self::Spawn, Self::Check];

    pub fn word(self) -> &'static str {
        match self {
            Self::Switch => "switch",
            Self::Resume => "resume",
            Self::Spawn => "spawn",
            Self::Check => "check",
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Switch => "switch, 100 tasks",
            Self::Resume => "per-frame resume, 5,000 tasks",
            Self::Spawn => "spawn and finish",
            Self::Check => "check with time left",
        }
    }

    pub fn tasks(self) -> usize {
        match self {
            Self::Switch => 100,
            Self::Resume => 5_000,
            Self::Spawn => 1_000,
            Self::Check => 1,
        }
    }
}

pub fn compare(loads: &[Load]) {
    let names = || loads.iter().map(|load| load.name());

    head("against", names());
    let against = |name, peer: fn(Load) -> Subject| {
        let cell = |&load| alternate(ours::subject(load, Setup::Plain), peer(load));
        row(name, loads.iter().map(cell));
    };
    against("async-executor in a deadline loop", peers::subject::<AsyncExecutor>);
    against("a plain callback queue", plain::subject);
    against("tokio's `LocalSet`, no deadline", peers::subject::<Tokio>);
    against("futures' `LocalPool`, no deadline", peers::subject::<Futures>);
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    against("compio-executor, no deadline", peers::subject::<peers::Compio>);

    head("the cost, against without", names());
    let cost = |name, with, without| {
        let cell = |&load| {
            let cost = alternate(ours::subject(load, without), ours::subject(load, with));
            format!("{:.2}x ({}, {})", cost.ratio, nanos(cost.second), nanos(cost.first))
        };
        row(name, loads.iter().map(cell));
    };
    cost("in a nested group", Setup::Nested, Setup::Plain);
    cost("with the recorder on", Setup::Recorded, Setup::Named);
}
