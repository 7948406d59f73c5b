//! Measuring two things in alternation, so that a noisy machine treats both alike.

use std::time::{Duration, Instant};

const PAIRS: usize = 41;
const SAMPLE: Duration = Duration::from_millis(10);

/// Runs one frame, and returns how many operations that was.
pub type Subject = Box<dyn FnMut() -> u64>;

/// Medians over the pairs. Times are nanoseconds for one operation.
pub struct Comparison {
    pub first: f64,
    pub second: f64,
    /// `second / first`, taken within each pair.
    pub ratio: f64,
    /// `second - first`, likewise.
    pub difference: f64,
}

pub fn alternate(mut first: Subject, mut second: Subject) -> Comparison {
    let mut pair = |index: usize| {
        if index.is_multiple_of(2) {
            (sample(&mut first), sample(&mut second))
        } else {
            let second = sample(&mut second);
            (sample(&mut first), second)
        }
    };
    // The first pair warms up.
    let pairs: Vec<_> = (0..=PAIRS).map(&mut pair).skip(1).collect();
    let of = |value: fn(&(f64, f64)) -> f64| median(pairs.iter().map(value).collect());
    Comparison {
        first: of(|pair| pair.0),
        second: of(|pair| pair.1),
        ratio: of(|pair| pair.1 / pair.0),
        difference: of(|pair| pair.1 - pair.0),
    }
}

fn sample(subject: &mut Subject) -> f64 {
    let (start, mut operations) = (Instant::now(), 0);
    while start.elapsed() < SAMPLE || operations == 0 {
        operations += subject();
    }
    start.elapsed().as_nanos() as f64 / operations as f64
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
