//! The game on framewise.

use std::rc::Rc;
use std::time::Duration;

use framewise::{Broadcast, Builder, Executor, Phase, Priority, Semaphore, Spawner};

use super::{Host, PERIOD, PERMITS, Pool, Role, scripts};
use crate::BUDGET;
use crate::pairs::Subject;
use crate::steps::{Clock, Spins, Steps};

struct Framewise {
    /// One for each [`Role`].
    spawners: [Spawner; 4],
    physics: Phase,
    permits: Semaphore,
}

impl Host for Framewise {
    type Event = Broadcast<()>;

    fn spawn(&self, role: Role, task: impl Future<Output = ()> + 'static) -> impl Future + 'static {
        self.spawners[role as usize].spawn(task)
    }

    fn yield_if_needed(&self) -> impl Future<Output = ()> {
        framewise::yield_if_needed()
    }

    fn next_frame(&self) -> impl Future {
        framewise::yield_frame()
    }

    fn physics_step(&self) -> impl Future {
        self.physics.wait()
    }

    fn sleep(&self, time: Duration) -> impl Future {
        framewise::sleep(time)
    }

    fn wait(&self, event: &Broadcast<()>) -> impl Future {
        event.wait()
    }

    fn emit(&self, event: &Broadcast<()>) {
        event.emit(());
    }

    fn permit(&self) -> impl Future {
        self.permits.acquire()
    }

    fn job(&self) -> impl Future {
        framewise::spawn_blocking(|| ())
    }
}

/// Starts the game, and returns what plays a frame of it.
pub fn start<C: Clock>(builder: Builder, steps: &Rc<Steps<C>>) -> impl FnMut() + use<C> {
    let pool = Pool::default();
    let submitter = pool.clone();
    let mut executor = builder.external_pool(move |work| submitter.submit(work)).build();
    executor.set_frame_delta(Some(PERIOD));

    let group = |priority| executor.spawner().with_priority(priority).group();
    let groups = [Priority::High, Priority::High, Priority::Normal].map(group);
    let [level, view, villagers] = &groups;
    villagers.set_min_share(0.3);
    let searches = villagers.spawner().with_priority(Priority::Low).with_time_slice(Duration::MAX);
    let host = Rc::new(Framewise {
        spawners: [level.spawner(), view.spawner(), villagers.spawner(), searches],
        physics: Phase::new(),
        permits: Semaphore::new(PERMITS),
    });
    let tasks = scripts::start(&host, steps);
    move || {
        let _owners = (&groups, &tasks);
        let start = executor.now();
        executor.run_phase(&host.physics, start + BUDGET / 2);
        executor.run_until(start + BUDGET);
        pool.run();
    }
}

pub fn subject() -> Subject {
    let steps = Spins::spinning();
    let frame = start(Executor::builder(), &steps);
    steps.overhead_of(frame)
}
