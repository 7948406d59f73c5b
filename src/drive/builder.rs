//! The settings of a new executor.

use std::fmt;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::Executor;
use crate::base::error::TaskError;
use crate::base::inbox::Bell;
use crate::base::sync::HAS_THREADS;
use crate::core::Core;
use crate::core::failures::queue::Hook;
use crate::handle::Spawner;
use crate::policy::Sites;
use crate::pool::crew::{Crew, Setting, StartHook};
use crate::pool::threads::{Runner, Threads};
use crate::report::info::TaskInfo;
use crate::time::clock::{Clock, ManualClock};
use crate::time::pace::Pace;

const MAX_WORKERS: usize = 1_024;
const DEFAULT_MAX_FRAME_DELTA: Duration = Duration::from_millis(250);

/// The settings of a new [`Executor`], from [`Executor::builder`].
///
/// ```
/// let executor = framewise::Executor::builder()
///     .worker_threads(2)
///     .on_failure(|task, error| eprintln!("{task}: {error}"))
///     .build();
/// ```
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder {
    runner: Option<Runner>,
    crew: Crew,
    clock: Option<ManualClock>,
    overdue_after: u32,
    miss_rate: f64,
    max_frame_delta: Option<Duration>,
    hook: Option<Hook>,
    bell: Option<Bell>,
}

impl Builder {
    pub(super) fn new() -> Self {
        Self {
            runner: None,
            crew: Crew::default(),
            clock: None,
            overdue_after: 8,
            miss_rate: Sites::DEFAULT_MISS_RATE,
            max_frame_delta: None,
            hook: None,
            bell: None,
        }
    }

    /// Sets how many threads run jobs, in place of any [external pool](Self::external_pool).
    ///
    /// The default is one fewer than there are cores, from 1 to 4; under a manual clock and on
    /// WebAssembly it is 0. With none, jobs run inside ticks as steps of their priority. If the OS
    /// refuses to start a thread, the executor makes do with those that it has.
    ///
    /// Workers run as background work, and on Linux and Android **a thread or a process that a job
    /// starts inherits that scheduling**. There a worker also inherits the CPU affinity of the thread
    /// that calls [`build`](Self::build), so build before you pin that thread, or every job will
    /// share its core. [`on_worker_start`](Self::on_worker_start) can change both. A worker's
    /// [stack](Self::worker_stack_size) is usually smaller than the main thread's.
    ///
    /// # Panics
    ///
    /// If `count` is above 1,024, or above 0 on WebAssembly.
    #[track_caller]
    pub fn worker_threads(self, count: usize) -> Self {
        assert!(
            count <= MAX_WORKERS,
            "`worker_threads` was given {count}, and the limit is 1,024; a game needs at most one for each core"
        );
        assert!(
            count == 0 || HAS_THREADS,
            "`worker_threads` was given {count}, but WebAssembly cannot start threads; leave it at 0, and jobs run inside ticks"
        );
        Self { runner: Some(Runner::Own(count)), ..self }
    }

    /// Keeps `count` of the [workers](Self::worker_threads) for `High` and `Critical` jobs, so that
    /// one can start at once while long jobs fill the others. The default is 0.
    ///
    /// They are the workers with the highest numbers. Urgent jobs use the others too, and a queued job
    /// whose priority is raised counts from then on.
    ///
    /// One worker always takes every job, so at most all but one are reserved. The default pool of a
    /// two-core machine has only that one. If fewer are reserved than you ask for, or the executor has
    /// no workers of its own, [`build`](Self::build) says so on stderr.
    ///
    /// ```
    /// use framewise::{Executor, Priority};
    ///
    /// let mut executor = Executor::builder().worker_threads(3).reserved_workers(1).build();
    /// let path = executor.spawner().with_priority(Priority::High).spawn_blocking(|| 6 * 7);
    /// assert_eq!(executor.block_on(path), 42);
    /// ```
    #[track_caller]
    pub fn reserved_workers(mut self, count: usize) -> Self {
        self.crew.reserved = Setting::new(count);
        self
    }

    /// Sets the size of each [worker](Self::worker_threads)'s stack.
    ///
    /// The default is that of [`std::thread`], 2 MiB, where the main thread has 8 MiB on Linux and
    /// macOS. So code that recurses deeply can overflow its stack once it is moved into a job, and
    /// that aborts the process.
    ///
    /// If the OS will not start every worker, or the executor has no workers of its own,
    /// [`build`](Self::build) says so on stderr.
    #[track_caller]
    pub fn worker_stack_size(mut self, bytes: usize) -> Self {
        self.crew.stack_size = Setting::new(bytes);
        self
    }

    /// Sets what each [worker](Self::worker_threads) calls before its first job, with its number,
    /// counted from 0.
    ///
    /// Use it to pin the thread or to register it with a profiler. It runs after the worker has been
    /// made background work, so it can also undo that; on Linux and Android, by setting a policy
    /// other than `SCHED_BATCH`. [`build`](Self::build) does not wait for it. If it panics, the
    /// message is printed as for any panic, and the worker takes jobs all the same.
    ///
    /// If the executor has no workers of its own it is never called, and `build` says so on stderr.
    #[track_caller]
    pub fn on_worker_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.crew.on_start = Setting::<StartHook>::new(Arc::new(hook));
        self
    }

    /// Runs jobs on the engine's own pool, in place of any [workers](Self::worker_threads).
    ///
    /// `submit` is called on the executor's thread, once for each job, with a closure for that pool
    /// to run. The closure takes the best job in the queue when it runs, so priorities and
    /// cancellation work as usual. If the pool drops a closure without running it, a job fails: that
    /// is reported to the failure hook, and panics in whoever takes its result.
    ///
    /// When the executor is dropped, it runs the queued jobs that must finish on its own thread.
    ///
    /// ```
    /// let mut executor = framewise::Executor::builder()
    ///     .external_pool(|work| drop(std::thread::spawn(work))) // or `rayon::spawn`
    ///     .build();
    /// let job = executor.spawn_blocking(|| 6 * 7);
    /// assert_eq!(executor.block_on(job), 42);
    /// ```
    pub fn external_pool(self, submit: impl Fn(Box<dyn FnOnce() + Send>) + 'static) -> Self {
        Self { runner: Some(Runner::External(Box::new(submit))), ..self }
    }

    /// Measures budgets and game time on `clock`, for tests.
    pub fn manual_clock(self, clock: ManualClock) -> Self {
        Self { clock: Some(clock), ..self }
    }

    /// Sets about what part of full frames may end late because costs vary. The default is 0.01.
    ///
    /// A step starts only while there is room for most steps like it, so a frame of varying steps ends
    /// early. A higher rate keeps less room, and uses more of the budget. It does not depend on how many
    /// tasks share the work, and steady steps are never late at the default. At any rate, room for a rare
    /// outlier is half the budget at most.
    ///
    /// ```
    /// // On a loading screen, a late frame matters less than time that goes unused.
    /// let executor = framewise::Executor::builder().miss_rate(0.1).build();
    /// ```
    ///
    /// # Panics
    ///
    /// If `rate` is not from 0 to 1.
    #[track_caller]
    pub fn miss_rate(self, rate: f64) -> Self {
        assert!(
            (0.0..=1.0).contains(&rate),
            "`miss_rate` was given {rate}; a miss rate must be from 0 to 1, such as 0.01 for one frame in a hundred"
        );
        Self { miss_rate: rate, ..self }
    }

    /// Sets how many frames ready work may go without a step. The default is 8.
    ///
    /// After that it gets one step at the start of a frame, even past the deadline, so that neither
    /// low-priority work nor a step that never finds room waits for ever. There is at most one such
    /// step a frame.
    pub fn overdue_after(self, frames: u32) -> Self {
        Self { overdue_after: frames, ..self }
    }

    /// Caps the game time that one frame can stand for, so that a breakpoint or a suspended laptop
    /// does not fire every timer at once.
    ///
    /// The default is 250 ms, and no cap under a manual clock. It does not apply to a delta from
    /// [`Executor::set_frame_delta`].
    pub fn max_frame_delta(self, max: Duration) -> Self {
        Self { max_frame_delta: Some(max), ..self }
    }

    /// Sets what hears of failures. The default writes a line to stderr.
    ///
    /// The hook is called once for each panic in a task, a job or one of their destructors, and for
    /// each `Err` of [`detach_and_report`](crate::Task::detach_and_report). It runs on the
    /// executor's thread between turns, or while the executor is dropped. If it panics, that unwinds
    /// out of the tick and the executor stays usable.
    ///
    /// The error that the hook sees has a panic's message; the payload goes to the handle.
    pub fn on_failure(self, hook: impl FnMut(&TaskInfo, &TaskError) + 'static) -> Self {
        Self { hook: Some(Box::new(hook)), ..self }
    }

    /// Sets what wakes a loop that sleeps while idle, as editors, tools and servers do.
    ///
    /// `wake` is called when work arrives between ticks: a wake-up, a job's result, a spawn or a
    /// change to a group. It is called at most once until the next tick, on whichever thread brought
    /// the work, so it should only signal the loop. Timers and work that a tick left over do not
    /// call it; ask [`Executor::next_tick`] about those.
    ///
    /// ```
    /// use framewise::{Executor, Instant};
    /// use std::{thread, time::Duration};
    ///
    /// let main = thread::current();
    /// let mut executor = Executor::builder().on_wake(move || main.unpark()).build();
    /// let task = executor.spawn(async { framewise::spawn_blocking(|| 6 * 7).await });
    /// loop {
    ///     executor.run_for(Duration::from_millis(2));
    ///     if task.is_finished() {
    ///         break;
    ///     }
    ///     match executor.next_tick() {
    ///         Some(at) => thread::park_timeout(at.saturating_duration_since(Instant::now())),
    ///         None => thread::park(),
    ///     }
    /// }
    /// ```
    pub fn on_wake(self, wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { bell: Some(Box::new(wake)), ..self }
    }

    /// Creates the executor, and starts its workers.
    ///
    /// It also watches a coarse clock, such as a browser's, take a few steps. Build it while loading.
    pub fn build(self) -> Executor {
        let manual = self.clock.is_some();
        let runner = self.runner.unwrap_or_else(|| {
            Runner::Own(if manual || !HAS_THREADS { 0 } else { default_workers() })
        });
        let threads = Threads { runner, crew: self.crew };
        let max_delta = self.max_frame_delta.unwrap_or(if manual {
            Duration::MAX
        } else {
            DEFAULT_MAX_FRAME_DELTA
        });
        let clock = Clock::new(self.clock);
        Executor {
            spawner: Spawner::root(Core::new(
                clock,
                Pace::new(max_delta),
                threads,
                self.hook,
                self.bell,
                self.miss_rate,
            )),
            overdue_after: self.overdue_after,
        }
    }
}

/// Leaves a core for the frame, where there is more than one.
fn default_workers() -> usize {
    thread::available_parallelism().map_or(1, |cores| cores.get() - 1).clamp(1, 4)
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("manual_clock", &self.clock)
            .field("overdue_after", &self.overdue_after)
            .field("miss_rate", &self.miss_rate)
            .field("max_frame_delta", &self.max_frame_delta)
            .finish_non_exhaustive()
    }
}
