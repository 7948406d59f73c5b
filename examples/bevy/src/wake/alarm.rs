//! Waking the app after a delay.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use bevy_ecs::prelude::*;

use super::Wake;

#[derive(Resource)]
pub(super) struct Alarm {
    wake: Wake,
    /// To a thread that ends when this is dropped. The web has none.
    sleeper: Option<Sender<Duration>>,
}

impl Alarm {
    pub(super) fn new(wake: Wake) -> Self {
        let sleeper = cfg!(not(target_family = "wasm")).then(|| start_sleeper(wake.clone()));
        Self { wake, sleeper }
    }

    /// Replaces the delay that was set before. `None` is no alarm.
    pub(super) fn set(&self, delay: Option<Duration>) {
        let later = delay.filter(|delay| !delay.is_zero() && self.sleeper.is_some());
        if let Some(sleeper) = &self.sleeper {
            _ = sleeper.send(later.unwrap_or(Duration::MAX));
        }
        if delay.is_some() && later.is_none() {
            (self.wake)();
        }
    }
}

fn start_sleeper(wake: Wake) -> Sender<Duration> {
    let (sender, delays) = mpsc::channel();
    let sleep = move || {
        let mut delay = Duration::MAX;
        loop {
            delay = match delays.recv_timeout(delay) {
                Ok(delay) => delay,
                Err(RecvTimeoutError::Timeout) => {
                    wake();
                    Duration::MAX
                }
                Err(RecvTimeoutError::Disconnected) => return,
            };
        }
    };
    let thread = thread::Builder::new().name("framewise-alarm".into());
    thread.spawn(sleep).expect("`FramewiseWakePlugin` could not start its thread");
    sender
}
