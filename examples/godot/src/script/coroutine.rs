//! Holds suspended coroutines, so that Godot frees their locals.
//!
//! Godot 4.6 never frees the locals of a coroutine that is destroyed without having been resumed
//! (godot#116706). It does free them if the coroutine's `GDScriptFunctionState` is still held when its
//! object or script goes. A caller can be found only through the first state of the function that it
//! awaits, so the states are collected at each suspension, and not just when a task is cancelled.

use std::cell::RefCell;
use std::collections::VecDeque;

use godot::prelude::*;

type State = Gd<Object>;

/// One task's suspended functions, with the innermost last.
#[derive(Default)]
pub(super) struct Stack(RefCell<Vec<State>>);

pub(super) struct Coroutines {
    /// Those of tasks that have ended, which wait for their objects to go.
    abandoned: RefCell<VecDeque<State>>,
    completed: StringName,
    is_valid: StringName,
    callable: Variant,
}

impl Coroutines {
    pub(super) fn new() -> Self {
        Self {
            abandoned: RefCell::default(),
            completed: "completed".into(),
            is_valid: "is_valid".into(),
            callable: "callable".to_variant(),
        }
    }

    /// If a call gave a coroutine, holds it and returns the signal that will carry its result.
    pub(super) fn hold_call(&self, stack: &Stack, returned: &Variant) -> Option<Signal> {
        let state = returned.try_to::<State>().ok()?;
        state.is_class("GDScriptFunctionState").then(|| {
            stack.0.borrow_mut().push(state.clone());
            Signal::from_object_signal(&state, &self.completed)
        })
    }

    /// Holds whatever awaits `signal`, and its callers, in place of the states that have been resumed.
    pub(super) fn hold_awaiters(&self, stack: &Stack, signal: &Signal) {
        let mut states = stack.0.borrow_mut();
        while states.pop_if(|state| !self.is_suspended(state, false)).is_some() {}
        self.collect(&mut states, signal);
    }

    fn collect(&self, states: &mut Vec<State>, signal: &Signal) {
        for connection in signal.connections().iter_shared() {
            let callable: Callable = connection.at(&self.callable).to();
            // `await` connects a method with its state bound. The task's own `_finish` is a plain one.
            if let Some(state) = callable.is_custom().then(|| callable.object()).flatten() {
                self.collect(states, &Signal::from_object_signal(&state, &self.completed));
                if !states.contains(&state) {
                    states.push(state);
                }
            }
        }
    }

    /// Whether one of the functions can never go on, because its object has been freed.
    pub(super) fn is_broken(&self, stack: &Stack) -> bool {
        let is_lost = |state| self.is_suspended(state, false) && !self.is_suspended(state, true);
        stack.0.borrow().iter().any(is_lost)
    }

    fn is_suspended(&self, state: &State, with_its_object: bool) -> bool {
        state.clone().call(&self.is_valid, vslice![with_its_object]).booleanize()
    }

    /// Takes over the states of a task that has ended.
    pub(super) fn abandon(&self, stack: &Stack) {
        let states = stack.0.take();
        // Looking at more than are added keeps the list near the number that must be held.
        self.release(2 * states.len());
        self.abandoned.borrow_mut().extend(states);
    }

    /// Looks at the next `count` abandoned states, and lets go of those that have no locals left.
    pub(super) fn release(&self, count: usize) {
        let mut abandoned = self.abandoned.borrow_mut();
        for _ in 0..count.min(abandoned.len()) {
            let held = abandoned.pop_front().filter(|state| self.is_suspended(state, true));
            abandoned.extend(held);
        }
    }
}
