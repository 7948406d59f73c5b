//! The real clock's code on a [`Machine`], alone and under a whole executor.

use std::cell::Cell;
use std::rc::Rc;

use super::machine::Machine;
use super::real::LEASE;
use super::*;
use crate::drive::Executor;
use crate::wait::yield_if_needed;

const US: Nanos = 1_000;
const MS: Nanos = 1_000_000;
const BUDGET: Nanos = 2 * MS;
const STEP: Nanos = 10 * US;
const THREE_SECONDS: i64 = 3_000_000_000;

/// An executor with one endless task.
struct Game {
    executor: Executor,
    machine: Rc<Machine>,
    /// The time that the task's steps have taken in this frame.
    worked: Rc<Cell<Nanos>>,
    /// Once the task has worked for so long in a frame, the counter jumps by so much.
    jump: Rc<Cell<Option<(Nanos, i64)>>>,
}

/// What really happened in a frame, and what its report says.
#[derive(Debug)]
struct Outcome {
    took: Nanos,
    worked: Nanos,
    elapsed: Nanos,
    overrun: Nanos,
}

impl Game {
    fn new(machine: &Rc<Machine>, step: Nanos) -> Self {
        let game = Self {
            executor: Executor::builder().worker_threads(0).build(),
            machine: machine.clone(),
            worked: Rc::default(),
            jump: Rc::default(),
        };
        let (machine, worked, jump) = (machine.clone(), game.worked.clone(), game.jump.clone());
        let grind = async move {
            // Ending the task makes a tick that would never return fail its test instead.
            while worked.get() < 100 * BUDGET {
                machine.pass(step);
                worked.set(worked.get() + step);
                if let Some((_, by)) = jump.get().filter(|&(after, _)| worked.get() >= after) {
                    jump.set(None);
                    machine.jump_counter(by);
                }
                yield_if_needed().await;
            }
        };
        game.executor.spawn(grind).detach();
        game
    }

    fn frame(&mut self) -> Outcome {
        let start = self.machine.time.get();
        let report = self.executor.run_for(Duration::from_nanos(BUDGET));
        let took = self.machine.time.get() - start;
        self.machine.pass((16_666_667 as Nanos).saturating_sub(took));
        let (elapsed, overrun) = (nanos(report.elapsed), nanos(report.overrun));
        Outcome { took, worked: self.worked.take(), elapsed, overrun }
    }

    /// Checks that each frame ends on time and is reported truly, to within `slack`.
    #[track_caller]
    fn sound_frames(&mut self, count: usize, slack: Nanos) {
        for frame in (0..count).map(|_| self.frame()) {
            assert!(frame.took <= BUDGET + slack, "{frame:?}");
            assert!(frame.worked + slack >= BUDGET - 3 * STEP, "{frame:?}");
            assert!(frame.elapsed.abs_diff(frame.took) <= slack + US, "{frame:?}");
            assert!(frame.overrun <= slack, "{frame:?}");
        }
    }

    /// Whether the next frame asks `Instant` at every step.
    fn runs_on_instant(&mut self) -> bool {
        self.machine.instant_reads.set(0);
        let steps = self.frame().worked / STEP;
        self.machine.instant_reads.get() as Nanos >= steps
    }
}

#[test]
fn a_sound_counter_saves_most_reads_of_instant() {
    let mut game = Game::new(&Machine::install(), STEP);
    game.sound_frames(3, 0);
    assert!(!game.runs_on_instant());
}

#[test]
fn a_counter_that_jumps_in_a_tick_changes_neither_its_end_nor_its_report() {
    for by in [THREE_SECONDS, 1_000_000, 200_000].into_iter().flat_map(|by| [by, -by]) {
        for after in [STEP, MS, BUDGET - 3 * STEP] {
            let mut game = Game::new(&Machine::install(), STEP);
            game.sound_frames(3, 0);
            game.jump.set(Some((after, by)));
            game.sound_frames(3, 0);
            assert_eq!(game.jump.get(), None);
        }
    }
}

#[test]
fn a_jump_too_small_to_notice_at_once_misleads_by_less_than_a_lease() {
    for by in (-100_000..100_000).step_by(9_000) {
        let mut game = Game::new(&Machine::install(), STEP);
        game.sound_frames(2, 0);
        game.jump.set(Some((BUDGET - LEASE, by)));
        game.sound_frames(2, LEASE);
    }
}

#[test]
fn a_counter_that_jumps_between_ticks_changes_nothing() {
    for by in [THREE_SECONDS, -THREE_SECONDS] {
        let mut game = Game::new(&Machine::install(), STEP);
        game.sound_frames(3, 0);
        game.machine.jump_counter(by);
        game.sound_frames(3, 0);
    }
}

#[test]
fn a_long_step_is_reported_even_if_the_counter_goes_back_in_it() {
    let mut game = Game::new(&Machine::install(), 50 * MS);
    game.machine.pass(10 * MS);
    game.jump.set(Some((0, -THREE_SECONDS)));
    let frame = game.frame();
    assert_eq!((frame.elapsed / MS, frame.overrun / MS), (50, 48));
}

#[test]
fn building_takes_microseconds_and_the_counter_is_soon_used_however_instant_steps() {
    for (grain, megahertz) in [(1, 4_000), (42, 24), (100, 2_900), (US, 2_900), (US, 24)] {
        let machine = Machine::install();
        machine.grain.set(grain);
        machine.megahertz.set(megahertz);
        let mut game = Game::new(&machine, STEP);
        assert!(machine.time.get() < 10 * US, "steps of {grain} ns");
        game.sound_frames(2, grain);
        assert!((0..100).all(|_| !game.runs_on_instant()), "steps of {grain} ns");
    }
}

#[test]
fn a_counter_that_jumps_while_its_rate_is_measured_is_measured_again() {
    for by in [THREE_SECONDS, 500_000, 50_000].into_iter().flat_map(|by| [by, -by]) {
        let mut game = Game::new(&Machine::install(), STEP);
        game.jump.set(Some((STEP, by)));
        game.sound_frames(10, 0);
        assert!(!game.runs_on_instant(), "{by}");
    }
}

#[test]
fn instant_takes_over_from_a_counter_that_stands_still_or_keeps_changing_its_rate() {
    for fastest in [0, 4_000] {
        let (machine, mut rng) = (Machine::install(), fastrand::Rng::with_seed(1));
        let mut game = Game::new(&machine, STEP);
        for _ in 0..50 {
            machine.megahertz.set(rng.u64(fastest / 4..=fastest));
            // Until it is caught out, the counter makes steps seem to vary, and room is kept for that.
            let frame = game.frame();
            assert!(frame.took <= BUDGET && frame.worked >= BUDGET - LEASE, "{frame:?}");
        }
        game.sound_frames(10, 0);
        assert!(game.runs_on_instant(), "up to {fastest} MHz");
    }
}

#[test]
fn a_counter_that_jumped_once_comes_back_and_one_that_keeps_jumping_does_not() {
    let mut game = Game::new(&Machine::install(), STEP);
    game.sound_frames(2, 0);
    game.machine.jump_counter(THREE_SECONDS);
    assert!(game.runs_on_instant());
    assert!(!game.runs_on_instant());

    for _ in 0..60 {
        game.jump.set(Some((MS, THREE_SECONDS)));
        game.sound_frames(1, 0);
    }
    game.sound_frames(60, 0);
    assert!(game.runs_on_instant());
}

#[test]
fn an_interruption_is_not_held_against_the_counter() {
    let mut game = Game::new(&Machine::install(), STEP);
    game.sound_frames(2, 0);
    let usual = game.machine.instant_cost.replace(300 * US);
    for _ in 0..10 {
        game.frame();
    }
    game.machine.instant_cost.set(usual);
    assert!(!game.runs_on_instant());
}

#[test]
fn the_clock_never_goes_back_and_stays_near_the_truth_whatever_the_counter_does() {
    for seed in 0..200 {
        let (machine, mut rng) = (Machine::install(), fastrand::Rng::with_seed(seed));
        let clock = Clock::new(None);
        let (origin, mut last) = (machine.time.get(), 0);
        for _ in 0..2_000 {
            let (wait, jump) = (1 << rng.u32(..20), 1 << rng.u32(..62));
            machine.pass(rng.u64(..wait));
            if rng.u32(..200) == 0 {
                machine.jump_counter(rng.i64(-jump..jump));
            }
            let now = clock.now();
            assert!(now >= last, "seed {seed}");
            assert!(now.abs_diff(machine.time.get() - origin) < LEASE + US, "seed {seed}");
            last = now;
        }
    }
}

#[test]
fn only_a_coarse_clock_has_a_grain() {
    let grain_of = |grain, read_cost| {
        let machine = Machine::install();
        machine.grain.set(grain);
        machine.instant_cost.set(read_cost);
        Clock::new(None).grain()
    };
    for coarse in [5 * US, 100 * US, MS, 16 * MS] {
        assert_eq!(grain_of(coarse, 25), coarse);
    }
    assert_eq!(grain_of(100, 25), 0, "fine enough");
    assert_eq!(grain_of(1, 50 * US), 0, "slow to read");
    assert_eq!(grain_of(1, 0), 0, "standing still");
    assert_eq!(Clock::new(Some(ManualClock::new())).grain(), 0);
}

#[test]
fn a_coarse_clock_gets_most_of_the_budget_used_and_is_at_most_one_of_its_steps_late() {
    const FRAMES: Nanos = 300;
    for grain in [MS, 100 * US] {
        for step in [5 * US, 50 * US, 200 * US, 450 * US, 900 * US, 1_500 * US] {
            let machine = Machine::install();
            machine.grain.set(grain);
            let (mut game, mut rng) = (Game::new(&machine, step), fastrand::Rng::with_seed(step));
            let mut worked = 0;
            for index in 0..FRAMES {
                // Frames do not begin in time with the clock's steps.
                machine.pass(rng.u64(..grain));
                let frame = game.frame();
                // A step has to be seen before it can be held back.
                assert!(index < 5 || frame.took <= BUDGET + grain, "{grain} {step} {frame:?}");
                worked += frame.worked;
            }
            let used = 100 * worked / (FRAMES * BUDGET);
            assert!(used >= 60, "{used}% with steps of {step} ns and a grain of {grain} ns");
        }
    }
}

#[test]
fn a_worker_sees_the_time_that_the_executor_does() {
    let clock = Clock::new(None);
    let (worker, before) = (clock.for_workers(), clock.now());
    let seen = std::thread::spawn(move || worker.now()).join().unwrap();
    assert!(before <= seen + LEASE && seen <= clock.now() + LEASE);
}

#[test]
fn a_loop_of_tiny_steps_keeps_the_deadline_whatever_the_counter_does() {
    for by in [0, THREE_SECONDS, 200_000].into_iter().flat_map(|by| [by, -by]) {
        let mut game = Game::new(&Machine::install(), 900);
        // The counter is on trial in the first, where reading `Instant` takes more of the time.
        assert!((BUDGET - 2 * STEP..=BUDGET).contains(&game.frame().took));
        game.sound_frames(3, 3 * STEP);
        game.jump.set(Some((MS, by)));
        for frame in [game.frame(), game.frame()] {
            assert!((BUDGET - 2 * STEP..=BUDGET).contains(&frame.took), "{by} {frame:?}");
        }
    }
}
