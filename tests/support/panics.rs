//! Causing panics, and reading them.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::support::Game;

/// Panics with its message when it is dropped.
pub struct Bomb(pub &'static str);

impl Drop for Bomb {
    fn drop(&mut self) {
        panic!("{}", self.0);
    }
}

/// Returns the message of the panic that `action` must raise.
#[track_caller]
pub fn panic_message<R>(action: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(action)) else { panic!("it did not panic") };
    let literal = payload.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or_else(|| payload.downcast_ref::<String>().cloned()).expect("the payload is text")
}

/// Takes the messages that the failure hook has heard.
pub fn reported(game: &Game) -> Vec<String> {
    game.failures.take().into_iter().map(|(_, message)| message).collect()
}
