//! A panic or an error ends one task, and is heard once.

#[path = "../support/panics.rs"]
mod panics;
#[path = "../support/mod.rs"]
mod support;

mod copies;
mod hook;
mod tasks;
mod wakers;
