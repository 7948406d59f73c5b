//! Crowds of tasks whose costs follow some law.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::f64::consts::TAU;
use std::time::Duration;

use fastrand::Rng;
use framewise::{FrameReport, yield_if_needed};

use crate::support::*;

/// The costs of steps, in µs.
#[derive(Clone, Copy, Debug)]
pub enum Law {
    Uniform(u64, u64),
    /// With this mean.
    Exponential(u64),
    /// With this median, and a standard deviation of one for its logarithm.
    LogNormal(u64),
    /// The first cost as a rule, and the second in one step of so many.
    Outliers(u64, u64, u32),
}

impl Law {
    pub fn draw(self, rng: &mut Rng) -> Duration {
        let exponential = -(1.0 - rng.f64()).ln();
        match self {
            Self::Uniform(least, most) => us(rng.u64(least..=most)),
            Self::Exponential(mean) => us(mean).mul_f64(exponential),
            Self::LogNormal(median) => {
                us(median).mul_f64(((2.0 * exponential).sqrt() * (TAU * rng.f64()).cos()).exp())
            }
            Self::Outliers(usual, large, one_in) => {
                us(if rng.u32(..one_in) == 0 { large } else { usual })
            }
        }
    }
}

/// So many tasks from one line, each of which is followed by another after so many steps.
#[derive(Clone, Copy, Debug)]
pub struct Crowd {
    pub tasks: usize,
    pub steps: usize,
    pub law: Law,
    /// No step costs more.
    pub longest: Duration,
}

impl Crowd {
    pub fn new(tasks: usize, steps: usize, law: Law) -> Self {
        Self { tasks, steps, law, longest: Duration::MAX }
    }

    /// Returns so many frames, after some in which to learn.
    pub fn play(self, game: &mut Game, frames: usize) -> Vec<FrameReport> {
        const WARM_UP: usize = 200;
        let (crowd, mut seeds) = (game.group(), Rng::with_seed(self.tasks as u64));
        let mut frame = |_| {
            for _ in crowd.len()..self.tasks {
                let (clock, mut rng) = (game.clock.clone(), seeds.fork());
                crowd.spawn_detached(async move {
                    for _ in 0..self.steps {
                        yield_if_needed().await;
                        clock.advance(self.law.draw(&mut rng).min(self.longest));
                    }
                });
            }
            game.frame()
        };
        Vec::from_iter((0..WARM_UP + frames).map(&mut frame)).split_off(WARM_UP)
    }
}
