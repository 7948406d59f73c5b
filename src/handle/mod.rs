//! The handles that own a task and a job.

mod job;
mod task;

pub use job::Job;
pub use task::Task;
