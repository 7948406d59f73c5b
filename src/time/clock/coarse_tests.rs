//! Short ticks on a clock that moves in steps of a millisecond, as in some browsers.

use std::cell::Cell;
use std::rc::Rc;

use super::machine::{Machine, Source};
use super::*;
use crate::drive::Executor;
use crate::wait::{Phase, yield_frame, yield_if_needed};

const US: Nanos = 1_000;
const MS: Nanos = 1_000_000;
const FRAMES: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Call {
    For,
    Until,
    Phase,
}

#[derive(Clone, Copy, Debug)]
struct Scene {
    call: Call,
    budget: Nanos,
    /// So many tasks, which each have a step of this cost in every frame.
    systems: (usize, Nanos),
    /// The step of an endless task beside them.
    grinder: Option<Nanos>,
}

impl Scene {
    /// The percentage of frames in which all the systems ran, and the longest that a call took.
    fn play(self) -> (usize, Nanos) {
        let (machine, mut rng) = (Machine::install(), fastrand::Rng::with_seed(self.budget));
        machine.grain.set(MS);
        let mut executor = Executor::builder().worker_threads(0).build();
        let (phase, steps, (systems, cost)) = (Phase::new(), Rc::new(Cell::new(0)), self.systems);
        for _ in 0..systems {
            let (machine, phase, steps) = (machine.clone(), phase.clone(), steps.clone());
            let system = async move {
                loop {
                    match self.call {
                        Call::For | Call::Until => yield_frame().await,
                        Call::Phase => drop(phase.wait().await),
                    }
                    machine.pass(cost);
                    steps.set(steps.get() + 1);
                }
            };
            executor.spawn(system).detach();
        }
        if let Some(step) = self.grinder {
            let machine = machine.clone();
            let grind = async move {
                loop {
                    yield_if_needed().await;
                    machine.pass(step);
                }
            };
            executor.spawn(grind).detach();
        }

        let (budget, mut whole, mut longest) = (Duration::from_nanos(self.budget), 0, 0);
        let clock = Source::new();
        for frame in 0..10 + FRAMES {
            if self.call == Call::Phase {
                executor.run_for(budget);
            }
            // Calls do not begin in time with the clock's steps.
            machine.pass(14 * MS + rng.u64(..MS));
            let start = machine.time.get();
            match self.call {
                Call::For => executor.run_for(budget),
                Call::Until => executor.run_until(clock.instant() + budget),
                Call::Phase => executor.run_phase(&phase, clock.instant() + budget),
            };
            let is_whole = steps.take() == systems;
            // A step has to be seen before it can be held back.
            if frame >= 10 {
                whole += usize::from(is_whole);
                longest = longest.max(machine.time.get() - start);
            }
        }
        (100 * whole / FRAMES, longest)
    }
}

/// Short calls of every kind, with each of these `systems`, alone and beside a grinder.
fn scenes(systems: &[(usize, Nanos)]) -> Vec<Scene> {
    let mut scenes = Vec::new();
    for call in [Call::For, Call::Until, Call::Phase] {
        for budget in [500 * US, MS, 1_100 * US, 1_500 * US] {
            for grinder in [None, Some(50 * US)] {
                scenes.extend(systems.iter().map(|&systems| Scene {
                    call,
                    budget,
                    systems,
                    grinder,
                }));
            }
        }
    }
    scenes
}

#[test]
fn small_work_runs_in_nearly_every_frame() {
    for scene in scenes(&[(1, 10 * US), (5, 20 * US), (20, 5 * US), (2, 100 * US)]) {
        let (whole, longest) = scene.play();
        assert!(whole >= 98, "in {whole}% of frames: {scene:?}");
        assert!(longest <= scene.budget + MS, "{longest} ns: {scene:?}");
    }
}

#[test]
fn too_much_work_makes_a_call_at_most_one_step_of_the_clock_late() {
    for scene in scenes(&[(100, 50 * US), (20, 200 * US), (5, 450 * US)]) {
        let (_, longest) = scene.play();
        assert!(longest <= scene.budget + MS, "{longest} ns: {scene:?}");
    }
}
