//! The plain callback queue: check the clock, then run the next item.

use std::collections::VecDeque;
use std::time::Instant;

use crate::BUDGET;
use crate::pairs::{Count, Subject};
use crate::steps::Spins;
use crate::tasks::{Load, STEP};

pub enum Then {
    Again,
    NextFrame,
    Done,
}

type Callback = Box<dyn FnMut() -> Then>;

#[derive(Default)]
pub struct Queue {
    ready: VecDeque<Callback>,
    next_frame: Vec<Callback>,
}

impl Queue {
    pub fn push(&mut self, callback: impl FnMut() -> Then + 'static) {
        self.ready.push_back(Box::new(callback));
    }

    pub fn run_until(&mut self, deadline: Instant) {
        self.ready.extend(self.next_frame.drain(..));
        while Instant::now() < deadline
            && let Some(mut callback) = self.ready.pop_front()
        {
            match callback() {
                Then::Again => self.ready.push_back(callback),
                Then::NextFrame => self.next_frame.push(callback),
                Then::Done => {}
            }
        }
    }
}

pub fn subject(load: Load) -> Subject {
    let (mut queue, count, mut filled) = (Queue::default(), Count::default(), false);
    let steps = Spins::spinning();
    if load == Load::Step {
        let stepper = steps.clone();
        queue.push(move || {
            stepper.take(STEP);
            Then::Again
        });
        return steps.overhead_of(move || queue.run_until(Instant::now() + BUDGET));
    }
    count.clone().of(move || {
        if !std::mem::replace(&mut filled, true) || load == Load::Spawn {
            for _ in 0..load.tasks() {
                let count = count.clone();
                queue.push(move || {
                    count.add();
                    match load {
                        Load::Check | Load::Step | Load::Switch => Then::Again,
                        Load::Resume => Then::NextFrame,
                        Load::Spawn => Then::Done,
                    }
                });
            }
        }
        queue.run_until(Instant::now() + BUDGET);
    })
}
