//! The sky's texture, made a row at a time by marching rays through air and cloud.

use std::f32::consts::{FRAC_PI_2, TAU};

use super::noise::noise;

const COLUMNS: usize = 96;
const ROWS: usize = 32;
const SAMPLES: usize = 24;

#[derive(Default, Hash)]
pub struct Sky {
    /// The time of day, in periods of the sky's timer.
    pub beat: u64,
    texels: Vec<[u8; 3]>,
}

impl Sky {
    pub fn new(beat: u64) -> Self {
        Self { beat, texels: Vec::with_capacity(COLUMNS * ROWS) }
    }

    pub fn is_complete(&self) -> bool {
        self.texels.len() == COLUMNS * ROWS
    }

    pub fn paint_row(&mut self, seed: u64) {
        let (row, time) = (self.texels.len() / COLUMNS, self.beat as f32);
        let (up, out) = (FRAC_PI_2 * row as f32 / ROWS as f32).sin_cos();
        self.texels.extend((0..COLUMNS).map(|column| {
            let bearing = TAU * column as f32 / COLUMNS as f32;
            let (ray, toward_sun) =
                ([out * bearing.cos(), up, out * bearing.sin()], (bearing - time / 50.0).cos());
            let depth: f32 = (1..=SAMPLES)
                .map(|step| {
                    let [x, y, z] = ray.map(|c| c * step as f32 / 4.0);
                    (-y).exp() * (0.5 + noise(seed, [x + time / 10.0, y, z]))
                })
                .sum();
            let glow = 0.5 + 0.25 * (1.0 + out * toward_sun);
            [0.03, 0.07, 0.17]
                .map(|scatter| (255.0 * glow * (1.0 - (-scatter * depth).exp())) as u8)
        }));
    }
}
