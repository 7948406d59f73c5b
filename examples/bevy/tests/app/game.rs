//! The app that the tests run, and what they all import.

use std::cell::RefCell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

pub use std::future::pending;
pub use std::time::Duration;

pub use bevy_app::prelude::*;
pub use bevy_ecs::prelude::*;
pub use bevy_time::{Fixed, Real, Time, TimePlugin, TimeUpdateStrategy, Virtual};
pub use framewise::{Executor, ManualClock, TaskInfo, sleep, yield_frame, yield_if_needed};
pub use framewise_bevy::prelude::*;
pub use framewise_bevy::*;
pub use futures::StreamExt;

pub const FRAME: Duration = ms(20);
pub const BUDGET: Duration = ms(2);

pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub const fn us(count: u64) -> Duration {
    Duration::from_micros(count)
}

/// An app with one fixed step in each frame, past its first frame, which has no delta.
pub struct Game {
    pub app: App,
    pub clock: ManualClock,
    failures: Rc<RefCell<Vec<(TaskInfo, String)>>>,
}

impl Game {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(set_up: impl FnOnce(&mut App)) -> Self {
        let clock = ManualClock::new();
        let failures = Rc::new(RefCell::new(Vec::new()));
        let heard = failures.clone();
        let executor = Executor::builder()
            .manual_clock(clock.clone())
            .on_failure(move |task, error| {
                heard.borrow_mut().push((task.clone(), error.to_string()))
            })
            .build();
        let mut app = App::new();
        app.insert_non_send(executor)
            .add_plugins((TimePlugin, FramewisePlugin { budget: BUDGET }))
            .insert_resource(TimeUpdateStrategy::ManualDuration(FRAME))
            .insert_resource(Time::<Fixed>::from_duration(FRAME))
            .insert_resource(Clock(clock.clone()))
            .init_resource::<Log>();
        set_up(&mut app);
        app.finish();
        app.update();
        Self { app, clock, failures }
    }

    /// Runs frames in which nothing may fail, and returns what was said since the last call.
    #[track_caller]
    pub fn run(&mut self, frames: u32) -> Vec<String> {
        let failures = self.failures_in(frames);
        assert!(failures.is_empty(), "{failures:?}");
        self.resource::<Log>().take()
    }

    pub fn failures_in(&mut self, frames: u32) -> Vec<(TaskInfo, String)> {
        for _ in 0..frames {
            let next = self.clock.now() + FRAME;
            self.app.update();
            self.clock.advance(next.saturating_duration_since(self.clock.now()));
        }
        self.failures.take()
    }

    /// Applies commands, as a system's would be.
    pub fn command(&mut self, queue: impl FnOnce(&mut Commands)) {
        queue(&mut self.commands());
        self.flush();
    }

    pub fn tasks(&self) -> Vec<TaskInfo> {
        self.non_send::<Executor>().tasks()
    }

    /// How long tasks ran in the latest frame.
    pub fn elapsed(&self) -> Duration {
        self.resource::<FrameReports>().elapsed()
    }
}

impl Deref for Game {
    type Target = World;

    fn deref(&self) -> &World {
        self.app.world()
    }
}

impl DerefMut for Game {
    fn deref_mut(&mut self) -> &mut World {
        self.app.world_mut()
    }
}

#[derive(Resource)]
pub struct Clock(pub ManualClock);

#[derive(Resource, Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, text: impl ToString) {
        self.0.lock().unwrap().push(text.to_string());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

pub const NOTHING: [&str; 0] = [];

pub fn say(world: &Loan<World>, text: impl ToString) {
    world.with(|world| world.resource::<Log>().push(text));
}

pub fn count(said: &[String], text: &str) -> usize {
    said.iter().filter(|line| *line == text).count()
}

/// Stands for work that takes `time`.
pub fn work(world: &Loan<World>, time: Duration) {
    world.with(|world| world.resource::<Clock>().0.advance(time));
}

pub async fn say_each_frame(world: Loan<World>, text: &str) -> Result {
    loop {
        say(&world, text);
        yield_frame().await;
    }
}

/// Takes all the time that it is given.
pub async fn grind(world: Loan<World>) -> Result {
    loop {
        work(&world, us(10));
        yield_if_needed().await;
    }
}

/// Says its text when it is dropped.
pub struct Farewell(Log, String);

impl Farewell {
    pub fn new(world: &Loan<World>, text: impl ToString) -> Self {
        Self(world.with(|world| world.resource::<Log>().clone()), text.to_string())
    }
}

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.push(&self.1);
    }
}
