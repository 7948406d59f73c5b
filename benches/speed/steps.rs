//! Steps that take a given time, and whose own cost can be left out of a measurement.

use std::cell::RefCell;
use std::hint::black_box;
use std::rc::Rc;
use std::time::{Duration, Instant};

use framewise::ManualClock;

use crate::pairs::{Count, Subject};

/// What a kind of step takes, in nanoseconds. Most are near the least, and a few near the most.
#[derive(Clone, Copy)]
pub struct Cost {
    least: u64,
    most: u64,
}

impl Cost {
    pub const fn between(least: u64, most: u64) -> Self {
        Self { least, most }
    }

    pub const fn exactly(nanos: u64) -> Self {
        Self::between(nanos, nanos)
    }
}

pub trait Clock: 'static {
    /// Lets `nanos` pass. Returns the real time that this is known to have taken.
    fn spend(&self, nanos: u64) -> u64;
}

impl Clock for ManualClock {
    fn spend(&self, nanos: u64) -> u64 {
        self.advance(Duration::from_nanos(nanos));
        0
    }
}

impl Clock for quanta::Clock {
    fn spend(&self, nanos: u64) -> u64 {
        let (start, mut taken) = (self.raw(), 0);
        while taken < nanos {
            taken = self.delta_as_nanos(start, self.raw());
        }
        taken
    }
}

pub struct Steps<C> {
    clock: C,
    random: RefCell<fastrand::Rng>,
    count: Count,
}

impl<C: Clock> Steps<C> {
    pub fn new(clock: C) -> Rc<Self> {
        let random = RefCell::new(fastrand::Rng::with_seed(1));
        Rc::new(Self { clock, random, count: Count::default() })
    }

    /// Takes one step, and returns a random number for the caller's choices.
    ///
    /// On the manual clock every call runs the same instructions, whatever the cost, so a count of
    /// [`bare`](Self::bare) steps is exactly what to subtract.
    #[inline(never)]
    pub fn take(&self, cost: Cost) -> usize {
        let bits = self.random.borrow_mut().u64(..);
        let part = bits >> 54;
        let nanos = cost.least + (((cost.most - cost.least) * part.pow(3)) >> 30);
        self.count.exclude(self.clock.spend(nanos));
        self.count.add();
        usize::from(bits as u16)
    }

    pub fn taken(&self) -> u64 {
        self.count.get()
    }

    /// Steps with no executor around them.
    pub fn bare(&self, steps: u64) {
        for _ in 0..steps {
            black_box(self.take(black_box(Cost::exactly(2_000))));
        }
    }
}

/// Steps that spin on the real clock.
pub type Spins = Steps<quanta::Clock>;

impl Spins {
    pub fn spinning() -> Rc<Self> {
        Self::new(quanta::Clock::new())
    }

    /// Measures what `frame` takes beyond its steps.
    ///
    /// A step times itself, but costs a little more than it can see. That changes with the
    /// machine's speed, so it is measured anew before each frame.
    pub fn overhead_of(self: Rc<Self>, mut frame: impl FnMut() + 'static) -> Subject {
        const BARE: u64 = 500;
        let spare = Self::spinning();
        self.count.clone().of(move || {
            let (start, seen) = (Instant::now(), spare.count.excluded());
            spare.bare(BARE);
            let whole = start.elapsed().as_nanos() as u64;
            let unseen = whole.saturating_sub(spare.count.excluded() - seen);
            let before = self.taken();
            frame();
            self.count.exclude(whole + unseen * (self.taken() - before) / BARE);
        })
    }
}
