//! Frames keep their deadline, use their budget, and share it by the rules.

mod batches;
mod estimates;
mod one_shots;
mod overdue;
mod priorities;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
