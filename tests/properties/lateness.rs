//! Lateness stays near the miss rate, for any laws of costs and any number of tasks.

use std::panic::Location;
use std::time::Duration;

use fastrand::Rng;
use framewise::{FrameReport, Group, yield_if_needed};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::laws::{Crowd, Law};
use crate::support::*;
use crate::{ensure, for_all};

/// A workload plays about as many steps as this many random programs.
const WEIGHT: u32 = 20;

const WARM_UP: usize = 150;
/// So few frames may be unlucky. A workload that looks too late in them is judged on many more.
const GLANCE: usize = 400;
const CLOSE_LOOK: usize = 6_000;

/// The most room that is kept for an outlier.
const HALF_THE_BUDGET: Duration = ms(1);

#[derive(Clone, Copy, Debug)]
struct Promise {
    miss_rate: f64,
    /// The part of the frames that may be late.
    most_late: f64,
}

const PROMISES: [Promise; 4] = [
    Promise { miss_rate: 0.01, most_late: 0.025 },
    Promise { miss_rate: 0.002, most_late: 0.007 },
    Promise { miss_rate: 0.03, most_late: 0.05 },
    Promise { miss_rate: 0.1, most_late: 0.15 },
];

fn law() -> impl Strategy<Value = Law> {
    prop_oneof![
        (10..300_u64, 30..700_u64).prop_map(|(least, range)| Law::Uniform(least, least + range)),
        (30..300_u64).prop_map(Law::Exponential),
        (20..200_u64).prop_map(Law::LogNormal),
        (20..150_u64, 150..1_300_u64, select(&[3, 10, 20, 100, 500][..]))
            .prop_map(|(usual, large, one_in)| Law::Outliers(usual, large, one_in)),
    ]
}

fn crowd() -> impl Strategy<Value = Crowd> {
    let tasks = prop_oneof![1..4_usize, 4..50_usize, 50..400_usize];
    let steps = select(&[usize::MAX, usize::MAX, 1, 3, 8, 50][..]);
    let longest = select(&[HALF_THE_BUDGET, HALF_THE_BUDGET, Duration::MAX][..]);
    (tasks, steps, law(), longest).prop_map(|(tasks, steps, law, longest)| Crowd {
        tasks,
        steps,
        law,
        longest,
    })
}

/// Crowds that share a game, and the frames that they have had.
struct Play {
    game: Game,
    crowds: Vec<(Crowd, Group)>,
    seeds: Rng,
    outliers: Counter,
    /// Without those that had a step above half the budget, for which nothing is promised.
    late_frames: usize,
    reports: Vec<FrameReport>,
}

impl Play {
    /// Crowds from one line are a single kind of task, whose costs follow several laws.
    fn new(miss_rate: f64, crowds: &[(Crowd, usize)], seed: u64) -> Self {
        let lines = [
            Location::caller(), // Each of these is its own line.
            Location::caller(),
            Location::caller(),
        ];
        let game = Game::with(|builder| builder.miss_rate(miss_rate));
        let group = |line: usize| game.spawner().with_location(lines[line]).group();
        let crowds = crowds.iter().map(|&(crowd, line)| (crowd, group(line))).collect();
        let (seeds, outliers) = (Rng::with_seed(seed), Counter::default());
        let mut play = Self { game, crowds, seeds, outliers, late_frames: 0, reports: Vec::new() };
        play.late_after(WARM_UP);
        Self { late_frames: 0, reports: Vec::new(), ..play }
    }

    fn replace_those_that_ended(&mut self) {
        for &(crowd, ref group) in &self.crowds {
            for _ in group.len()..crowd.tasks {
                let (clock, outliers) = (self.game.clock.clone(), self.outliers.clone());
                let mut rng = self.seeds.fork();
                group.spawn_detached(async move {
                    for _ in 0..crowd.steps {
                        yield_if_needed().await;
                        let cost = crowd.law.draw(&mut rng).min(crowd.longest);
                        if cost > HALF_THE_BUDGET {
                            outliers.add();
                        }
                        clock.advance(cost);
                    }
                });
            }
        }
    }

    /// Plays so many more frames, and returns the part of all that were late.
    fn late_after(&mut self, frames: usize) -> f64 {
        for _ in 0..frames {
            self.replace_those_that_ended();
            let report = self.game.frame();
            self.late_frames += usize::from(self.outliers.take() == 0 && !report.overrun.is_zero());
            self.reports.push(report);
        }
        self.late_frames as f64 / self.reports.len() as f64
    }
}

#[test]
fn lateness_stays_near_the_miss_rate_for_any_costs_and_any_number_of_tasks() {
    let crowds = vec((crowd(), 0..3_usize), 1..4);
    let workload = (select(&PROMISES[..]), crowds, any::<u64>()).no_shrink();
    for_all(workload, WEIGHT, |(promise, crowds, seed)| {
        let mut play = Play::new(promise.miss_rate, crowds, *seed);
        if play.late_after(GLANCE) > promise.most_late {
            let late = play.late_after(CLOSE_LOOK);
            ensure!(late <= promise.most_late, "{late} of the frames were late");
        }
        // It is easy to be on time by doing nothing.
        play.reports.retain(|report| report.deferred > 0);
        let used = used(&play.reports);
        ensure!(play.reports.is_empty() || used >= 0.5, "full frames used {used} of the budget");
        Ok(())
    });
}
