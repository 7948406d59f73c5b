//! Reports and task lists name the task and the line.

#[path = "../support/mod.rs"]
mod support;

mod listing;
mod locations;
mod reports;

use std::panic::Location;

/// A location without its column.
fn place(at: &Location<'_>) -> String {
    format!("{}:{}", at.file(), at.line())
}

/// The place that is `lines` below this call.
#[track_caller]
fn below(lines: u32) -> String {
    format!("{}:{}", Location::caller().file(), Location::caller().line() + lines)
}
