//! Moves the villagers' bodies.

use std::time::Duration;

use super::{Place, VILLAGERS, VillagerId};

/// In cells a second.
const SPEED: f32 = 40.0;

pub struct Physics {
    /// Where each body is heading in this step.
    targets: Vec<Option<Place>>,
}

impl Physics {
    pub fn new() -> Self {
        Self { targets: vec![None; VILLAGERS] }
    }

    pub fn steer(&mut self, id: VillagerId, target: Place) {
        self.targets[id] = Some(target);
    }

    pub fn step(&mut self, bodies: &mut [Place], delta: Duration) {
        for (body, target) in bodies.iter_mut().zip(&mut self.targets) {
            if let Some(target) = target.take() {
                let reach = SPEED * delta.as_secs_f32();
                *body = body.toward(target, (reach / body.distance(target)).min(1.0));
            }
        }
    }
}
