//! A mixed game in the shape of `examples/village`, whose steps only take time.
//!
//! It has shares, priorities, a phase, timers, events, permits, jobs and cancellation. The same
//! scripts run on framewise and on async-executor.

pub mod ours;
mod scripts;
pub mod theirs;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

pub const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 144);
/// How many meshes may exist between a job and its upload.
const PERMITS: usize = 32;

#[derive(Clone, Copy)]
enum Role {
    Level,
    Chunk,
    Villager,
    Search,
}

/// What the scripts need of an executor. Framewise learns costs by line, hence `track_caller`.
trait Host: 'static {
    type Event: Default;

    /// Dropping the handle cancels the task.
    #[track_caller]
    fn spawn(&self, role: Role, task: impl Future<Output = ()> + 'static) -> impl Future + 'static;
    #[track_caller]
    fn yield_if_needed(&self) -> impl Future<Output = ()>;
    #[track_caller]
    fn next_frame(&self) -> impl Future;
    #[track_caller]
    fn physics_step(&self) -> impl Future;
    #[track_caller]
    fn sleep(&self, time: Duration) -> impl Future;
    #[track_caller]
    fn wait(&self, event: &Self::Event) -> impl Future;
    fn emit(&self, event: &Self::Event);
    #[track_caller]
    fn permit(&self) -> impl Future;
    /// An empty job.
    #[track_caller]
    fn job(&self) -> impl Future;
}

type Work = Box<dyn FnOnce() + Send>;

/// Stands in for worker threads. It runs the jobs between frames, so that every run is the same.
#[derive(Clone, Default)]
struct Pool(Rc<RefCell<Vec<Work>>>);

impl Pool {
    fn submit(&self, work: Work) {
        self.0.borrow_mut().push(work);
    }

    fn run(&self) {
        self.0.borrow_mut().drain(..).for_each(|work| work());
    }
}
