//! The executor's public face.

use std::rc::Rc;
use std::time::Duration;
use std::{fmt, io};

use super::tick::{Guest, Limit, Tick};
use super::{Builder, block_on, flush, phase, shutdown};
use crate::base::{Instant, Priority};
use crate::core::Core;
use crate::handle::{Group, Job, Remote, Spawner, Task};
use crate::policy::TickKind;
use crate::report::costs::CostTable;
use crate::report::frame::FrameReport;
use crate::report::info::TaskInfo;
use crate::report::trace;
use crate::wait::Phase;

/// Runs tasks on this thread, for as long in each frame as the game allows.
///
/// ```
/// use framewise::{Executor, yield_frame};
/// use std::time::Duration;
///
/// let mut executor = Executor::new();
/// let countdown = executor.spawn(async {
///     for n in [3, 2, 1] {
///         println!("{n}");
///         yield_frame().await;
///     }
/// });
/// while !countdown.is_finished() {
///     executor.run_for(Duration::from_millis(2));
/// }
/// ```
///
/// # Dropping
///
/// Dropping the executor drops every task, runs detached and
/// [`must_finish`](Job::must_finish) jobs to the end, cancels the other jobs, and waits for those
/// that are running. After that, its spawners give cancelled tasks and run new jobs at once.
pub struct Executor {
    pub(super) spawner: Spawner,
    pub(super) overdue_after: u32,
}

impl Executor {
    /// Creates an executor with the default settings; see [`Builder::build`].
    pub fn new() -> Self {
        Self::builder().build()
    }

    /// Returns the default settings, to be changed.
    pub fn builder() -> Builder {
        Builder::new()
    }

    fn core(&self) -> &Rc<Core> {
        self.spawner.core()
    }

    /// Returns a spawner with the default settings, in no group.
    #[track_caller]
    pub fn spawner(&self) -> Spawner {
        self.spawner.with(|_| {})
    }

    /// Returns a handle through which other threads can start tasks here.
    pub fn remote(&self) -> Remote {
        Remote::new(self.core())
    }

    /// Starts a task; see [`Spawner::spawn`].
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: IntoFuture<Output: 'static, IntoFuture: 'static>,
    {
        self.spawner.spawn(future)
    }

    /// Queues a job for a worker; see [`Spawner::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Job<T> {
        self.spawner.spawn_blocking(job)
    }

    /// Queues a job that can give way; see [`Spawner::spawn_job`].
    #[track_caller]
    pub fn spawn_job<T: Send + 'static>(
        &self,
        job: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Job<T> {
        self.spawner.spawn_job(job)
    }

    /// Creates a group with no parent.
    #[track_caller]
    pub fn group(&self) -> Group {
        self.spawner.group()
    }

    /// Creates a group with no parent whose time follows the executor's clock, for a pause menu, a
    /// heartbeat or a network timeout.
    ///
    /// Neither [`set_frame_delta`](Self::set_frame_delta) nor [`Builder::max_frame_delta`] affects
    /// it. Its time still moves only when a frame begins, and it can be paused and scaled like any
    /// other group's.
    #[track_caller]
    pub fn real_time_group(&self) -> Group {
        Group::new(self.spawner.with(|options| options.group = self.core().new_real_time_group()))
    }

    /// Returns the time on the executor's clock, from which to reckon a deadline. That is
    /// `Instant::now()`, unless it has a [manual clock](Builder::manual_clock).
    pub fn now(&self) -> Instant {
        self.core().clock().instant()
    }

    /// Begins a frame, and runs as much work as fits before `deadline`. It returns early when
    /// nothing is left, and never waits for a worker.
    ///
    /// A step cannot be interrupted, so one that takes longer than expected overruns the deadline.
    /// `Critical` tasks and one [overdue](Builder::overdue_after) step run even if it has passed.
    pub fn run_until(&mut self, deadline: Instant) -> FrameReport {
        self.frame(Limit::until(self.core(), deadline), None)
    }

    /// Like [`run_until`](Self::run_until), with the deadline `budget` from now.
    ///
    /// `Duration::MAX` means no deadline: the tick lasts until every task is waiting.
    pub fn run_for(&mut self, budget: Duration) -> FrameReport {
        self.frame(Limit::lasting(self.core(), budget), None)
    }

    pub(super) fn frame(&mut self, limit: Limit, guest: Option<&mut Guest<'_>>) -> FrameReport {
        let deltas = self.core().pace().begin_frame(limit.instant);
        let body = |tick: &mut Tick<'_, '_>| {
            tick.begin_frame(deltas, self.overdue_after);
            tick.work();
        };
        Tick::run(self.core(), TickKind::Frame, limit, guest, body).1
    }

    /// Gives the current frame more time, such as what is left before the display's refresh.
    ///
    /// It begins no frame: game time stands still, [`yield_frame`](crate::yield_frame) keeps
    /// waiting, and there are no `Critical` or overdue turns.
    pub fn resume_until(&mut self, deadline: Instant) -> FrameReport {
        Tick::run(
            self.core(),
            TickKind::Resume,
            Limit::until(self.core(), deadline),
            None,
            Tick::work,
        )
        .1
    }

    /// Like [`resume_until`](Self::resume_until), but waits for workers and other threads when
    /// nothing is ready. This is for a result that is needed in this frame.
    ///
    /// It returns when `condition` is false, at the deadline, or when no job is outstanding and
    /// nothing is ready. The condition is checked between turns, so keep it cheap. On WebAssembly it
    /// never waits. Under a manual clock it waits no longer, in real time, than that clock has left.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # let mut executor = framewise::Executor::new();
    /// let mut collider = executor.spawn_blocking(|| vec![0.0_f32; 256]);
    /// executor.resume_while(executor.now() + Duration::from_millis(8), || !collider.is_finished());
    /// if let Some(collider) = collider.try_take() {
    ///     // the player can land on it in this frame
    /// }
    /// ```
    pub fn resume_while(
        &mut self,
        deadline: Instant,
        condition: impl FnMut() -> bool,
    ) -> FrameReport {
        let (core, limit) = (self.core(), Limit::until(self.core(), deadline));
        Tick::run(core, TickKind::Resume, limit, None, |tick| tick.resume_while(condition)).1
    }

    /// Gives one turn to each task that is waiting for `phase`, by priority, and runs nothing else.
    ///
    /// It begins no frame. Waiters that do not fit before `deadline` go first within their priority
    /// in the next run, and count as `deferred`. As in a frame, `Critical` ones always go, a step
    /// that is larger than every recent run may make this one late, and one that has missed
    /// [`overdue_after`](Builder::overdue_after) runs gets a step. A turn may go on for the task's
    /// slice, and work that it leaves goes on in ordinary ticks. See [`Phase`] for an example.
    pub fn run_phase(&mut self, phase: &Phase, deadline: Instant) -> FrameReport {
        let core = self.core();
        phase::run_phase(
            core,
            &phase.roster(core),
            Limit::until(core, deadline),
            self.overdue_after,
        )
    }

    /// Blocks until no job is outstanding, and each task that a result woke has had its turn.
    ///
    /// It begins no frame. Tasks that have not started get a turn first, and the jobs that any of
    /// these turns submit count too. Tasks that have only yielded are left alone, so endless ones do
    /// not hold it up, and a job must not wait for one of them.
    ///
    /// It follows tasks that spawn or wake others for 16 links, and beyond that gives at most 4,096
    /// further turns in all. Each job's result starts the count of links afresh.
    ///
    /// ```
    /// # let mut executor = framewise::Executor::new();
    /// let first_tile = executor.spawn(async {
    ///     let heights = framewise::spawn_blocking(|| vec![1_u32; 256]).await;
    ///     framewise::spawn_blocking(move || heights.iter().sum::<u32>()).await
    /// });
    /// executor.flush(); // before play begins
    /// assert!(first_tile.is_finished());
    /// ```
    ///
    /// # Panics
    ///
    /// On WebAssembly, if it would have to wait for an external pool, or for a job that awaits another
    /// crate's future.
    #[track_caller]
    pub fn flush(&mut self) {
        flush::flush(self.core(), Limit::lasting(self.core(), Duration::MAX));
    }

    /// Like [`flush`](Self::flush), but stops by `deadline`. Returns whether nothing is left.
    ///
    /// Under a manual clock it waits for workers no longer, in real time, than that clock has left.
    #[track_caller]
    pub fn flush_until(&mut self, deadline: Instant) -> bool {
        flush::flush(self.core(), Limit::until(self.core(), deadline))
    }

    /// Runs frames until `future` is done, for loading screens, tools and tests.
    ///
    /// The future may borrow, and is scheduled like any `Normal` task. Frames come at the
    /// [frame delta](Self::set_frame_delta), or at 60 Hz when that is measured or zero, and the
    /// thread sleeps while idle. Under a manual clock, the clock is advanced instead. A step that
    /// does not fit in the rest of a frame runs all the same.
    ///
    /// ```
    /// use framewise::{Executor, ManualClock, sleep};
    /// use std::time::Duration;
    ///
    /// let mut executor = Executor::builder().manual_clock(ManualClock::new()).build();
    /// executor.block_on(sleep(Duration::from_secs(10))); // returns at once
    /// ```
    ///
    /// # Panics
    ///
    /// If `future` panics; that goes to the caller, not to the failure hook. On WebAssembly, if it
    /// would have to sleep.
    #[track_caller]
    pub fn block_on<F: IntoFuture>(&mut self, future: F) -> F::Output {
        block_on::block_on(self, future.into_future())
    }

    /// Sets the game time that each frame stands for from now on, as with a fixed time step or an
    /// engine's own clock.
    ///
    /// With `None`, the default, it is the time since the previous frame began, up to
    /// [`Builder::max_frame_delta`], and zero for the first frame.
    pub fn set_frame_delta(&mut self, delta: Option<Duration>) {
        self.core().pace().fixed = delta;
    }

    /// Returns when the next frame is needed, for a loop that sleeps while idle.
    ///
    /// That is now if work is ready or waits for a frame, and otherwise no later than the next timer.
    /// `None` means that only something from outside can make work, which
    /// [`Builder::on_wake`] signals. While a timer is set, the answer is never further off than
    /// [`Builder::max_frame_delta`], and under a fixed delta it is now, as only frames move time.
    pub fn next_tick(&self) -> Option<Instant> {
        let core = self.core();
        let (now, backlog, state) = (self.now(), core.backlog(), core.state());
        if backlog > 0 || state.awaits_frame() || state.has_failures() {
            return Some(now);
        }
        let [game, real] = core.times().map(|time| {
            let due =
                Priority::ALL.into_iter().filter_map(|priority| time.next_due(priority)).min()?;
            Some(Duration::from_nanos(due.saturating_sub(time.now())))
        });
        let pace = core.pace();
        let game = game.and_then(|wait| pace.next_frame_for(wait, now));
        game.into_iter().chain(real.and_then(|wait| pace.next_frame_for_real(wait, now))).min()
    }

    /// Lists every task that has not been dropped, in the order they were spawned.
    ///
    /// It visits them all, so it is for debugging, not for every frame. A task that has been woken
    /// since the last tick shows as waiting until a tick has seen that.
    ///
    /// ```
    /// # let executor = framewise::Executor::new();
    /// for task in executor.tasks() {
    ///     println!("{task}");
    /// }
    /// ```
    pub fn tasks(&self) -> Vec<TaskInfo> {
        self.core().state().snapshot()
    }

    /// Returns what the steps after each await have cost so far, and how often they were held back
    /// or made a tick late. It tells you which line to split.
    ///
    /// ```
    /// # let executor = framewise::Executor::new();
    /// println!("{}", executor.cost_table());
    /// ```
    pub fn cost_table(&self) -> CostTable {
        self.core().state().cost_table()
    }

    /// Starts to record ticks, turns and jobs, and discards any earlier recording.
    ///
    /// It allocates `memory` bytes now and nothing later, and keeps the most recent frames that fit,
    /// so it can stay on for hours. A megabyte holds about 20,000 turns.
    ///
    /// ```
    /// # let mut executor = framewise::Executor::new();
    /// executor.start_recording(8 << 20);
    /// executor.run_for(std::time::Duration::from_millis(2));
    ///
    /// let mut json = Vec::new(); // or a file
    /// executor.write_trace(&mut json)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If that much memory cannot be allocated. The earlier recording is then kept.
    #[track_caller]
    pub fn start_recording(&mut self, memory: usize) {
        let started = self.core().state().recorder().start(memory);
        assert!(
            started.is_ok(),
            "`start_recording` cannot allocate {memory} bytes; a few megabytes hold many frames"
        );
    }

    /// Stops recording, and keeps what has been recorded.
    pub fn stop_recording(&mut self) {
        self.core().state().recorder().stop();
    }

    /// Writes the recording as Chrome trace JSON, which Perfetto opens. It buffers its writes.
    ///
    /// # Errors
    ///
    /// Any error from `out`. The recording is never changed, so it can be written again.
    pub fn write_trace(&self, out: impl io::Write) -> io::Result<()> {
        // `out` is user code, so it must not run while the state is borrowed.
        let events = self.core().state().recorder().events().cloned().collect();
        trace::write(events, out)
    }
}

impl Default for Executor {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        shutdown::shut_down(self.core());
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (frame, tasks) = (self.core().frame(), self.core().state().live_tasks());
        f.debug_struct("Executor")
            .field("frame", &frame)
            .field("tasks", &tasks)
            .finish_non_exhaustive()
    }
}
