//! `Tasks.enqueue`: calls that are one step each, and run in order.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use framewise::{Spawner, set_label, yield_if_needed};

use super::place::Place;
use crate::engine::call::{Call, CallError};

type Calls = Rc<RefCell<VecDeque<(Call, Rc<Place>)>>>;

/// One task makes all the calls. With a task for each, a small one could pass a large one.
pub(super) struct Queue {
    spawner: Spawner,
    calls: Calls,
    task: RefCell<Option<framewise::Task<()>>>,
}

impl Queue {
    pub(super) fn new(spawner: Spawner) -> Self {
        Self { spawner, calls: Calls::default(), task: RefCell::default() }
    }

    pub(super) fn push(&self, call: Call, place: Rc<Place>) {
        self.calls.borrow_mut().push_back((call, place));
        let mut task = self.task.borrow_mut();
        if task.as_ref().is_none_or(framewise::Task::is_finished) {
            *task = Some(self.spawner.spawn(drain(self.calls.clone())));
        }
    }

    pub(super) fn clear(&self) {
        drop(self.calls.take());
    }
}

async fn drain(calls: Calls) {
    let next = || calls.borrow_mut().pop_front();
    while let Some((call, place)) = next() {
        set_label(&place.label);
        yield_if_needed().await;
        // A call on a freed object is dropped in silence, as by `call_deferred`.
        if let Err(CallError::Arguments) = call.call(None) {
            place.error(
                "Tasks.enqueue() calls its Callable with no arguments. Use bind() to give it some.",
            );
        }
    }
}
