//! The ground that the villagers walk on: a square of cells, each with a height.

use fastrand::Rng;

use super::HouseId;
use super::noise::noise;

pub const SIZE: usize = 128;

#[derive(Clone, Copy)]
pub struct Place(pub f32, pub f32);

impl Place {
    pub fn random(random: &mut Rng) -> Self {
        Self::of_cell(random.usize(..SIZE * SIZE))
    }

    /// The houses stand five to a row.
    pub fn of_door(house: HouseId) -> Self {
        Self(16.0 + 24.0 * (house % 5) as f32, 16.0 + 24.0 * (house / 5) as f32)
    }

    pub fn of_cell(cell: usize) -> Self {
        Self((cell % SIZE) as f32 + 0.5, (cell / SIZE) as f32 + 0.5)
    }

    /// The nearest cell, for a place outside the village.
    pub fn cell(self) -> usize {
        (self.1 as usize).min(SIZE - 1) * SIZE + (self.0 as usize).min(SIZE - 1)
    }

    pub fn distance(self, other: Self) -> f32 {
        ((self.0 - other.0).powi(2) + (self.1 - other.1).powi(2)).sqrt()
    }

    /// The place this fraction of the way to `other`.
    pub fn toward(self, other: Self, fraction: f32) -> Self {
        Self(self.0 + (other.0 - self.0) * fraction, self.1 + (other.1 - self.1) * fraction)
    }

    /// The middles of the cells in a square around this place.
    fn around(self, radius: i32) -> impl Iterator<Item = Self> {
        let row =
            move |z| (-radius..=radius).map(move |x| Self(self.0 + x as f32, self.1 + z as f32));
        (-radius..=radius).flat_map(row).map(|place| Self::of_cell(place.cell()))
    }
}

pub struct Village {
    heights: Vec<f32>,
}

impl Village {
    pub fn new() -> Self {
        let height = |Place(x, z)| 12.0 * noise(4, [x / 11.0, 0.0, z / 11.0]);
        Self { heights: (0..SIZE * SIZE).map(Place::of_cell).map(height).collect() }
    }

    pub fn height(&self, cell: usize) -> f32 {
        self.heights[cell]
    }

    pub fn dig_crater(&mut self, centre: Place) {
        for place in centre.around(4) {
            self.heights[place.cell()] -= (4.0 - place.distance(centre)).max(0.0);
        }
    }

    /// Finds the place nearby that has the most ground between it and the blast.
    pub fn find_cover(&self, from: Place, blast: Place) -> Place {
        const SAMPLES: u8 = 24;
        let shelter = |place: Place| {
            let between = |n| place.toward(blast, f32::from(n) / f32::from(SAMPLES));
            let above = |n| self.height(between(n).cell()) - self.height(place.cell());
            (1..SAMPLES).map(|n| above(n).max(0.0)).sum::<f32>() + place.distance(blast)
        };
        let rated = from.around(6).map(|place| (shelter(place), place));
        rated.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(from, |(_, place)| place)
    }
}
