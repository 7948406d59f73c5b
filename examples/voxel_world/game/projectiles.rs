//! Arrows, under gravity and drag.

use std::f32::consts::TAU;
use std::hash::{Hash, Hasher};

use super::{Column, FRAME, Ground};

const VOLLEY: u32 = 200;

#[derive(Default)]
pub struct Projectiles {
    flying: Vec<Arrow>,
    landed: u64,
    /// How many frames they have been moved through.
    pub frames: u64,
}

struct Arrow {
    position: [f32; 3],
    velocity: [f32; 3],
}

impl Projectiles {
    pub fn fire(&mut self, from: Column, ground: &Ground) {
        let position = [from[0] as f32, f32::from(ground.height(from)) + 2.0, from[1] as f32];
        self.flying.extend((0..VOLLEY).map(|n| {
            let (sin, cos) = (TAU * n as f32 / VOLLEY as f32).sin_cos();
            Arrow { position, velocity: [30.0 * cos, 10.0 + (n % 8) as f32, 30.0 * sin] }
        }));
    }

    pub fn advance(&mut self, ground: &Ground) {
        let (dt, before) = (FRAME.as_secs_f32(), self.flying.len());
        self.flying.retain_mut(|Arrow { position, velocity }| {
            let drag = 1.0 - 0.01 * dt * velocity.iter().map(|v| v * v).sum::<f32>().sqrt();
            velocity[1] -= 9.8 * dt;
            for (p, v) in position.iter_mut().zip(velocity) {
                *v *= drag;
                *p += *v * dt;
            }
            position[1] > f32::from(ground.height([position[0] as i32, position[2] as i32]))
        });
        self.landed += (before - self.flying.len()) as u64;
        self.frames += 1;
    }
}

impl Hash for Projectiles {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.landed.hash(state);
        self.flying.iter().for_each(|arrow| arrow.position.map(f32::to_bits).hash(state));
    }
}
