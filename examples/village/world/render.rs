//! The rest of the frame: rays marched through fog. Its cost drifts as the fog comes and goes.

use std::hint::black_box;

use super::World;
use super::noise::noise;

pub fn render(world: &World, frame: u32) {
    let time = frame as f32 / 100.0;
    let depth = (200.0 + 50.0 * time.sin()) as u32;
    for villager in &world.villagers {
        let fog_at = |step| noise(5, [villager.0 + time, step as f32 / 8.0, villager.1]);
        // There is no screen to show the result.
        black_box((0..depth).map(fog_at).sum::<f32>());
    }
}
