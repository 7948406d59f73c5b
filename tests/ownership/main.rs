//! What a task's handle does: cancel, detach, give the result, and change the priority.

#[path = "../support/mod.rs"]
mod support;

mod cancellation;
mod handles;
mod priority;
