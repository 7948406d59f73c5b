//! A place to spawn into, and the settings for what is spawned.

use std::borrow::Cow;
use std::fmt;
use std::panic::Location;
use std::rc::Rc;
use std::time::Duration;

use futures::future::LocalFutureObj;
use futures::task::{LocalSpawn, SpawnError};

use super::{Group, Job, Task};
use crate::base::label::Label;
use crate::base::name::Name;
use crate::base::{Line, Priority};
use crate::core::tasks::options::Options;
use crate::core::{Core, current};
use crate::policy::Slice;
use crate::pool::work::{Async, Blocking};
use crate::report::costs::CostTable;
use crate::time::clock::nanos;

/// Spawns tasks and jobs with a given name, priority, time slice and group.
///
/// It is cheap to clone, and the `with_*` methods return a changed copy.
///
/// ```
/// use framewise::{Executor, Priority};
///
/// let mut executor = Executor::new();
/// let sky = executor.spawner().with_name("sky").with_priority(Priority::Low);
/// let _clouds = sky.spawn(async { /* move the clouds */ });
/// assert_eq!(executor.tasks()[0].name(), Some("sky"));
/// ```
///
/// A task that is spawned through [`LocalSpawn`] is located at the line that made the spawner,
/// because that trait does not pass its caller on.
#[derive(Clone)]
pub struct Spawner {
    core: Rc<Core>,
    options: Options,
    made_at: Line,
    /// What to give as the spawn line, in place of the caller's.
    location: Option<Line>,
}

impl Spawner {
    /// The default settings, in no group.
    #[track_caller]
    pub(crate) fn root(core: Rc<Core>) -> Self {
        let options = Options::defaults(core.root());
        Self { core, options, made_at: Location::caller(), location: None }
    }

    pub(crate) fn core(&self) -> &Rc<Core> {
        &self.core
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    #[inline]
    #[track_caller]
    fn spawn_line(&self) -> Line {
        self.location.unwrap_or(Location::caller())
    }

    /// Returns a spawner with the running task's group, time slice and priority (at most `High`).
    ///
    /// # Panics
    ///
    /// Outside a task.
    #[track_caller]
    pub fn current() -> Self {
        Self::of_running_task("Spawner::current", "use `Executor::spawner` there")
    }

    #[track_caller]
    fn of_running_task(name: &str, fix: &str) -> Self {
        let made_at = Location::caller();
        match current::with_task(|core| Self {
            core: core.clone(),
            options: core.inherited(),
            made_at,
            location: None,
        }) {
            Some(spawner) => spawner,
            None => current::called_outside_task(name, fix),
        }
    }

    #[track_caller]
    pub(crate) fn with(&self, change: impl FnOnce(&mut Options)) -> Self {
        let mut spawner = Self { made_at: Location::caller(), ..self.clone() };
        change(&mut spawner.options);
        spawner
    }

    /// Names what is spawned, for reports and traces. Without a name, its line identifies it.
    ///
    /// A job without a name takes that of the task that submits it.
    #[must_use = "this returns a new spawner"]
    #[track_caller]
    pub fn with_name(&self, name: impl Into<Cow<'static, str>>) -> Self {
        self.with(|options| options.name = Name::new(name))
    }

    /// Gives tasks a [`Label`] from their first step on, until they call [`set_label`](crate::set_label).
    #[must_use = "this returns a new spawner"]
    #[track_caller]
    pub fn with_label(&self, label: &Label) -> Self {
        self.with(|options| options.label = Some(label.clone()))
    }

    /// Sets the priority of what is spawned.
    #[must_use = "this returns a new spawner"]
    #[track_caller]
    pub fn with_priority(&self, priority: Priority) -> Self {
        self.with(|options| options.priority = priority)
    }

    /// Sets how long a task runs before others of its priority get a turn. The default is 250 µs.
    ///
    /// With `Duration::MAX`, or anything above about two seconds, tasks are served strictly in the
    /// order in which they became ready: one search finishes before the next begins.
    #[must_use = "this returns a new spawner"]
    #[track_caller]
    pub fn with_time_slice(&self, slice: Duration) -> Self {
        self.with(|options| options.slice = Slice::new(nanos(slice)))
    }

    /// Gives `at` as the spawn line of what is spawned, in place of the line that calls the spawner.
    ///
    /// This is for a wrapper that spawns later on its caller's behalf, as from a command queue.
    /// Reports then name the game's own line, and tasks from different lines get their own estimates.
    ///
    /// ```
    /// use framewise::Spawner;
    /// use std::panic::Location;
    ///
    /// #[track_caller]
    /// fn later(script: impl Future<Output = ()> + 'static) -> impl FnOnce(&Spawner) {
    ///     let at = Location::caller();
    ///     move |spawner| spawner.with_location(at).spawn(script).detach()
    /// }
    /// # later(async {})(&framewise::Executor::new().spawner());
    /// ```
    #[must_use = "this returns a new spawner"]
    pub fn with_location(&self, at: &'static Location<'static>) -> Self {
        Self { location: Some(at), ..self.clone() }
    }

    /// Starts a task. Its first step runs in a tick, never in this call.
    ///
    /// If the group or the executor has been dropped, the future is dropped and the [`Task`] is
    /// cancelled.
    #[inline]
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: IntoFuture<Output: 'static, IntoFuture: 'static>,
    {
        Task::start(&self.core, &self.options, self.spawn_line(), future.into_future())
    }

    /// Cancels the task in `slot`, if there is one, and puts a new one there.
    ///
    /// The new task starts only when the destructors have run of all earlier tasks in that slot, and
    /// of the tasks that dropping those cancels. So a cutscene that gives the camera back when it is
    /// dropped cannot take it from its successor.  They go ahead of other clean-up.
    ///
    /// ```
    /// # let mut executor = framewise::Executor::new();
    /// let (spawner, mut cutscene) = (executor.spawner(), None);
    /// spawner.replace(&mut cutscene, async { "intro" });
    /// spawner.replace(&mut cutscene, async { "ambush" });
    /// assert_eq!(executor.block_on(cutscene.unwrap()).unwrap(), "ambush");
    /// ```
    #[track_caller]
    pub fn replace<F>(&self, slot: &mut Option<Task<F::Output>>, future: F)
    where
        F: IntoFuture<Output: 'static, IntoFuture: 'static>,
    {
        let task = self.spawn(future);
        if let Some(old) = slot.take() {
            old.cancel();
            if let Some(task) = task.task_ref() {
                self.core.start_after(old.as_predecessor(&self.core), task);
            }
        }
        *slot = Some(task);
    }

    /// Queues `job` for a worker. Jobs start by priority, then in order.
    ///
    /// With no workers it runs inside a tick, as a step of its priority. If the executor has been
    /// dropped, it runs in this call.
    #[track_caller]
    pub fn spawn_blocking<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Job<T> {
        Job::start(&self.core, &self.options, self.spawn_line(), Blocking(job))
    }

    /// Queues a job that can give way: an `async fn` that could also run as a task.
    ///
    /// The closure is called on a worker, so its future need not be `Send`. At
    /// [`yield_if_needed`](crate::yield_if_needed), [`yield_sized`](crate::yield_sized),
    /// [`yield_now`](crate::yield_now), [`paced`](crate::paced) and
    /// [`for_each_paced`](crate::for_each_paced), queued jobs of a higher priority go first, and a
    /// cancelled job ends. It can await other crates' futures, and its worker runs other jobs
    /// meanwhile. With no workers it runs in slices, inside the budget.
    ///
    /// **Do not hold a blocking lock across an await**: the job that takes the worker may want it.
    /// In all else it is like [`spawn_blocking`](Self::spawn_blocking); see
    /// [jobs](crate::manual::jobs).
    ///
    /// # Panics
    ///
    /// The job panics, with or without workers, if it awaits any other framewise wait, or calls a
    /// function that needs a task, such as [`spawn()`] or [`time_left`](crate::time_left).
    #[track_caller]
    pub fn spawn_job<T: Send + 'static>(
        &self,
        job: impl AsyncFnOnce() -> T + Send + 'static,
    ) -> Job<T> {
        Job::start(&self.core, &self.options, self.spawn_line(), Async(job))
    }

    /// Returns the executor's [cost table](crate::Executor::cost_table). This also works inside a tick.
    pub fn cost_table(&self) -> CostTable {
        self.core.state().cost_table()
    }

    /// Creates a child of this spawner's group, whose own spawner has these settings.
    #[track_caller]
    pub fn group(&self) -> Group {
        Group::new(self.with(|options| options.group = self.core.new_group(&self.options.group)))
    }
}

impl LocalSpawn for Spawner {
    fn spawn_local_obj(&self, future: LocalFutureObj<'static, ()>) -> Result<(), SpawnError> {
        self.status_local()?;
        Task::start(&self.core, &self.options, self.location.unwrap_or(self.made_at), future)
            .detach();
        Ok(())
    }

    fn status_local(&self) -> Result<(), SpawnError> {
        self.core.takes_tasks(&self.options.group).then_some(()).ok_or_else(SpawnError::shutdown)
    }
}

impl fmt::Debug for Spawner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spawner")
            .field("name", &self.options.name)
            .field("priority", &self.options.priority)
            .finish_non_exhaustive()
    }
}

/// Starts a task from inside another, through [`Spawner::current`].
///
/// ```
/// # framewise::Executor::new().block_on(async {
/// let child = framewise::spawn(async { 6 * 7 });
/// assert_eq!(child.await.unwrap(), 42);
/// # });
/// ```
///
/// # Panics
///
/// Outside a task.
#[track_caller]
pub fn spawn<F>(future: F) -> Task<F::Output>
where
    F: IntoFuture<Output: 'static, IntoFuture: 'static>,
{
    Spawner::of_running_task(
        "spawn",
        "use `Executor::spawn` or a `Spawner` there, or a `Remote` on another thread",
    )
    .spawn(future)
}

/// Queues a job from inside a task, through [`Spawner::current`].
///
/// ```
/// # framewise::Executor::new().block_on(async {
/// let heights = framewise::spawn_blocking(|| vec![0.0_f32; 64 * 64]).await;
/// assert_eq!(heights.len(), 4_096); // back on the executor's thread
/// # });
/// ```
///
/// # Panics
///
/// Outside a task.
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Job<T> {
    Spawner::of_running_task(
        "spawn_blocking",
        "use `Executor::spawn_blocking` or a `Spawner` there",
    )
    .spawn_blocking(job)
}

/// Queues a job that can give way, from inside a task; see [`Spawner::spawn_job`].
///
/// ```
/// use framewise::{spawn_job, yield_if_needed};
///
/// async fn checksum(chunks: Vec<Vec<u8>>) -> u32 {
///     let mut sum = 0;
///     for chunk in chunks {
///         sum += chunk.into_iter().map(u32::from).sum::<u32>();
///         yield_if_needed().await; // urgent jobs go first here
///     }
///     sum
/// }
///
/// # framewise::Executor::new().block_on(async {
/// let chunks = vec![vec![1; 256]; 64];
/// assert_eq!(spawn_job(async move || checksum(chunks).await).await, 16_384);
/// # });
/// ```
///
/// # Panics
///
/// Outside a task.
#[track_caller]
pub fn spawn_job<T: Send + 'static>(job: impl AsyncFnOnce() -> T + Send + 'static) -> Job<T> {
    Spawner::of_running_task("spawn_job", "use `Executor::spawn_job` or a `Spawner` there")
        .spawn_job(job)
}
