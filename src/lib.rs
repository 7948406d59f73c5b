//! A local async executor for games that keeps each frame's deadline.
//!
//! Game systems are plain `async fn`s. The game calls [`Executor::run_until`] once a frame. The
//! executor learns what each piece of work costs, runs as much as fits, and returns before the
//! deadline.
//!
//! ```
//! use framewise::{Executor, Instant, spawn_blocking, yield_frame, yield_if_needed};
//! use std::time::Duration;
//! # fn plan_path(_: u32) {}
//! # fn build_mesh() {}
//! # fn upload(_: ()) {}
//!
//! let mut executor = Executor::new();
//! let task = executor.spawn(async {
//!     for request in 0..100 {
//!         plan_path(request);
//!         yield_if_needed().await; // goes on while there is time, else in a later frame
//!     }
//!     let mesh = spawn_blocking(build_mesh).await; // built on a worker
//!     upload(mesh); // back on this thread, inside a tick
//!     yield_frame().await; // never the same frame
//! });
//!
//! while !task.is_finished() {
//!     executor.run_until(Instant::now() + Duration::from_millis(2));
//!     // render
//! }
//! ```
//!
//! # Words
//!
//! - A **tick** is one call of `run_until`, `run_for`, `resume_until`, `resume_while`,
//!   `run_phase`, `flush` or `flush_until`.
//! - A **frame** begins with each `run_until` or `run_for`.
//! - A **task** is a future on the executor's thread. A **job** is a closure or an `async fn` on
//!   a worker.
//! - A **step** is a task's work between two framewise awaits. It cannot be interrupted.
//! - A **turn** is one poll of a task, and may hold many steps.
//!
//! # Where to look
//!
//! | to | use |
//! | --- | --- |
//! | drive the executor | [`Executor`], [`Builder`], [`Pacer`] |
//! | start work | [`spawn()`], [`spawn_blocking`], [`spawn_job`], [`Spawner`], [`Remote`] |
//! | split work up | [`yield_if_needed`], [`yield_frame`], [`yield_now`], [`for_each_paced`], [`paced`] |
//! | handle steps that vary in cost | [`yield_sized`], [`time_left`], [`Builder::miss_rate`] |
//! | wait for a job in this frame | [`Executor::resume_while`], [`Executor::flush`] |
//! | say who gets the time | [`Priority`], [`Group::set_min_share`], [`expedite`], [`Semaphore`] |
//! | wait for a time | [`sleep`], [`sleep_until`], [`timeout`], [`interval`], [`frames`], [`tween`] |
//! | wait for something else | [`Broadcast`], [`Phase`], [`wait_until`] |
//! | cancel, pause or slow down | [`Task`], [`Job`], [`Group`], [`Spawner::replace`] |
//! | host a scripting language | [`Label`], [`Spawner::with_label`], [`set_label`] |
//! | reach the game's state | [`Loan`] |
//! | find a spike | [`FrameReport`], [`Executor::cost_table`], [`Executor::tasks`], [`Executor::start_recording`] |
//! | test | [`ManualClock`], [`Executor::block_on`] |
//!
//! New here? Read the [guide](manual::guide), and then the [recipes](manual::recipes) and the page
//! on [jobs](manual::jobs). The [contract](manual::contract) has the exact rules.
//!
//! # Features
//!
//! - `tracing`: a span for each tick, turn and job, with the target `framewise`.

#![deny(unsafe_code)]

mod base;
mod core;
mod drive;
mod handle;
mod policy;
mod pool;
mod report;
mod time;
mod wait;

#[cfg(any(doc, doctest))]
pub mod manual;

pub use base::error::TaskError;
pub use base::label::Label;
pub use base::loan::Loan;
pub use base::{Instant, Priority};
pub use drive::{Builder, Executor};
pub use handle::{Group, Job, Remote, RemoteTask, Spawner, Task, spawn, spawn_blocking, spawn_job};
pub use pool::interest::job_cancelled;
pub use report::costs::CostTable;
pub use report::frame::{FrameReport, SlowPoll};
pub use report::info::{TaskInfo, TaskState};
pub use time::clock::ManualClock;
pub use time::game_time::Frame;
pub use time::pacer::Pacer;
pub use wait::{
    Acquire, Broadcast, BroadcastWait, Expedite, ForEachPaced, Frames, Interval, Join, Paced,
    Permit, Phase, PhaseWait, Semaphore, Sleep, Subscription, TimedOut, Timeout, Tween, WaitUntil,
    YieldFrame, YieldIfNeeded, YieldNow, YieldSized, current_frame, expedite, for_each_paced,
    frames, interval, paced, set_label, sleep, sleep_until, time_left, timeout, tween, wait_until,
    yield_frame, yield_if_needed, yield_now, yield_sized,
};
