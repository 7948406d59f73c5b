//! Testing a system on the manual clock: a minute of game time takes no time, and every run is the
//! same. In a game's own crate, each check below is a `#[test]`.
//!
//! `cargo run --example testing_a_system`

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, Group, ManualClock, sleep, yield_if_needed};

const FRAME: Duration = Duration::from_millis(20);
const BUDGET: Duration = Duration::from_millis(2);

/// The system under test: six bites of 10, one every ten seconds.
async fn poison(health: Rc<Cell<u32>>) {
    for _ in 0..6 {
        sleep(Duration::from_secs(10)).await;
        health.set(health.get().saturating_sub(10));
    }
}

struct Rig {
    clock: ManualClock,
    executor: Executor,
    effects: Group,
    health: Rc<Cell<u32>>,
}

impl Rig {
    fn poisoned() -> Self {
        let clock = ManualClock::new();
        let mut executor = Executor::builder().manual_clock(clock.clone()).build();
        let (effects, health) = (executor.group(), Rc::new(Cell::new(100)));
        effects.spawn_detached(poison(health.clone()));
        executor.run_for(BUDGET); // a sleep counts from its first poll
        Self { clock, executor, effects, health }
    }

    /// Plays frames for `time`, and returns the health that is left.
    fn play(&mut self, time: Duration) -> u32 {
        let end = self.clock.now() + time;
        while self.clock.now() < end {
            self.clock.advance(FRAME);
            self.executor.run_for(BUDGET);
        }
        self.health.get()
    }
}

fn poison_bites_on_the_exact_frame() {
    let mut rig = Rig::poisoned();
    assert_eq!(rig.play(Duration::from_secs(10) - FRAME), 100);
    assert_eq!(rig.play(FRAME), 90);
}

fn poison_wears_off() {
    let mut rig = Rig::poisoned();
    assert_eq!(rig.play(Duration::from_secs(120)), 40);
    assert!(rig.effects.is_empty());
}

fn an_antidote_stops_poison() {
    let mut rig = Rig::poisoned();
    assert_eq!(rig.play(Duration::from_secs(25)), 80);
    rig.effects.cancel();
    assert_eq!(rig.play(Duration::from_secs(60)), 80);
}

/// Work costs what the test says that it costs, so budgets can be tested too.
fn a_slow_system_keeps_the_budget() {
    let Rig { clock, mut executor, .. } = Rig::poisoned();
    let task = executor.spawn(async move {
        for _ in 0..30 {
            yield_if_needed().await;
            clock.advance(Duration::from_micros(600));
        }
    });
    for _ in 0..10 {
        assert_eq!(executor.run_for(BUDGET).elapsed, Duration::from_micros(1_800));
    }
    assert!(task.is_finished());
}

fn main() {
    let checks: [(&str, fn()); 4] = [
        ("poison bites on the exact frame", poison_bites_on_the_exact_frame),
        ("poison wears off", poison_wears_off),
        ("an antidote stops poison", an_antidote_stops_poison),
        ("a slow system keeps the budget", a_slow_system_keeps_the_budget),
    ];
    for (name, check) in checks {
        check();
        println!("ok: {name}");
    }
}
