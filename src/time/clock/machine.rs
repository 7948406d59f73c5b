//! A machine whose time and cycle counter a test controls, in place of [`super::source`].

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use crate::base::{Instant, Nanos};

const COUNTS_PER_NANO: u64 = 4;

thread_local!(static INSTALLED: RefCell<Option<Rc<Machine>>> = const { RefCell::new(None) });

pub(super) struct Machine {
    origin: Instant,
    /// The true time.
    pub(super) time: Cell<Nanos>,
    /// How far the counter is ahead of the true time. It wraps.
    skew: Cell<Nanos>,
    /// What calibration found.
    pub(super) scale: Cell<u64>,
    /// `Instant` moves in steps of this size.
    pub(super) grain: Cell<Nanos>,
    /// How long a read of `Instant` takes.
    pub(super) instant_cost: Cell<Nanos>,
    pub(super) instant_reads: Cell<usize>,
}

impl Machine {
    /// Makes a sound machine, which real clocks made on this thread will read from now on.
    pub(super) fn install() -> Rc<Self> {
        let machine = Rc::new(Self {
            origin: Instant::now(),
            time: Cell::new(0),
            skew: Cell::new(3_600_000_000_000),
            scale: Cell::new((1 << 32) / COUNTS_PER_NANO),
            grain: Cell::new(1),
            instant_cost: Cell::new(25),
            instant_reads: Cell::new(0),
        });
        INSTALLED.set(Some(machine.clone()));
        machine
    }

    pub(super) fn pass(&self, time: Nanos) {
        self.time.set(self.time.get() + time);
    }

    pub(super) fn jump_counter(&self, by: i64) {
        self.skew.set(self.skew.get().wrapping_add_signed(by));
    }
}

#[derive(Clone)]
pub(super) enum Source {
    Actual(super::source::Source),
    Controlled(Rc<Machine>),
}

impl Source {
    pub(super) const HAS_COUNTER: bool = super::source::Source::HAS_COUNTER;

    pub(super) fn new() -> Self {
        let installed = INSTALLED.with_borrow(Clone::clone);
        installed.map_or_else(|| Self::Actual(super::source::Source::new()), Self::Controlled)
    }

    pub(super) fn count(&self) -> u64 {
        match self {
            Self::Actual(source) => source.count(),
            Self::Controlled(machine) => {
                machine.pass(10);
                machine.time.get().wrapping_add(machine.skew.get()).wrapping_mul(COUNTS_PER_NANO)
            }
        }
    }

    pub(super) fn scale(&self) -> u64 {
        match self {
            Self::Actual(source) => source.scale(),
            Self::Controlled(machine) => machine.scale.get(),
        }
    }

    pub(super) fn instant(&self) -> Instant {
        match self {
            Self::Actual(source) => source.instant(),
            Self::Controlled(machine) => {
                machine.instant_reads.set(machine.instant_reads.get() + 1);
                let time = machine.time.get();
                machine.pass(machine.instant_cost.get());
                machine.origin + Duration::from_nanos(time - time % machine.grain.get())
            }
        }
    }
}
