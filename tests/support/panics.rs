//! Causing panics, and reading them.
#![allow(dead_code, reason = "each test file uses its own part of this")]

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::Once;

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

thread_local!(static LAST_PANIC: Cell<Option<(String, u32)>> = const { Cell::new(None) });

/// Checks that `action` panics on the line of this call, with a message that has all of `words`.
#[track_caller]
pub fn rejects<R>(words: &[&str], action: impl FnOnce() -> R) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            LAST_PANIC.set(info.location().map(|at| (at.file().to_owned(), at.line())));
            print(info);
        }));
    });
    let (message, here) = (panic_message(action), panic::Location::caller());
    assert_eq!(LAST_PANIC.take(), Some((here.file().to_owned(), here.line())), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

/// Takes the messages that the failure hook has heard.
pub fn reported(game: &Game) -> Vec<String> {
    game.failures.take().into_iter().map(|(_, message)| message).collect()
}
