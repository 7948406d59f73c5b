//! Reports and task lists name the task and the line.

#[path = "../support/mod.rs"]
mod support;

mod costs;
mod listing;
mod locations;
mod reports;

use support::{below, place};
