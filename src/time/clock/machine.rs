//! A machine whose time and cycle counter a test controls, in place of [`super::source`].

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use crate::base::{Instant, Nanos};

thread_local!(static INSTALLED: RefCell<Option<Rc<Machine>>> = const { RefCell::new(None) });

pub(super) struct Machine {
    origin: Instant,
    /// The true time.
    pub(super) time: Cell<Nanos>,
    /// The counter, in thousandths of a count.
    counter: Cell<u128>,
    pub(super) megahertz: Cell<u64>,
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
            counter: Cell::new(1 << 54),
            megahertz: Cell::new(4_000),
            grain: Cell::new(1),
            instant_cost: Cell::new(25),
            instant_reads: Cell::new(0),
        });
        INSTALLED.set(Some(machine.clone()));
        machine
    }

    pub(super) fn pass(&self, time: Nanos) {
        self.time.set(self.time.get() + time);
        self.jump_counter(time.cast_signed());
    }

    pub(super) fn jump_counter(&self, by: i64) {
        let by = i128::from(by) * i128::from(self.megahertz.get());
        self.counter.set(self.counter.get().wrapping_add_signed(by));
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
                (machine.counter.get() / 1_000) as u64
            }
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
