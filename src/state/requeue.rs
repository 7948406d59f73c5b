//! Ending a turn, and deciding where its task goes.

use std::cell::RefMut;
use std::rc::Rc;

use super::slot::Life;
use super::turn::{Occasion, TINY};
use super::{Core, State, TaskKey, Wish};
use crate::policy::{Lane, Nanos, Position};

impl Core {
    #[inline(always)]
    pub(crate) fn end_turn(self: &Rc<Self>, mut guard: RefMut<'_, State>, now: Nanos) {
        let state = &mut *guard;
        let key = state.turn.key();
        let (turn, slot) = (&mut state.turn, &mut state.tasks[key]);
        turn.task = None;
        turn.end_step(slot, &mut state.sites, now);
        let cost = state.tally.book(turn, slot, &state.sites, &mut state.recorder, now);
        let wish = turn.marks.wish;
        slot.waiting_at = if wish == Wish::None { turn.step.at } else { turn.wish_at };
        slot.share.charge(cost);
        state.budget.touch();

        if turn.marks.ended {
            if turn.lane == Lane::Cleanup {
                state.budget.cleaned(cost);
            }
            state.queues.served(turn.lane, cost);
            return self.finish(guard, key);
        }
        if turn.marks.refused || !slot.line.is_empty() || slot.life != Life::Live {
            return state.requeue_stopped(key, cost);
        }

        state.queues.served(turn.lane, cost);
        state.owed -= usize::from(std::mem::take(&mut slot.owed));
        let chain = std::mem::replace(&mut slot.chain, u8::MAX);
        if wish >= Wish::Frame {
            let at = turn.wish_at;
            slot.next =
                Some(turn.site_if_at(at).unwrap_or_else(|| state.sites.awaited(slot.origin, at)));
        }
        let position = match (wish, slot.runnable.is_some()) {
            // A task that wakes itself without waiting for anything of ours is yielding.
            (Wish::Turn, _) | (Wish::None, true) => slot.go_last(),
            (Wish::Event | Wish::Frame, true) => {
                slot.chain = if state.flushing { chain.saturating_add(1) } else { 0 };
                slot.go_as_woken(state.frame)
            }
            (Wish::Frame, false) => slot.go_next_frame(),
            (Wish::None | Wish::Event, false) => return,
        };
        state.criticals.note(key, slot);
        state.queues.push(key, position);
    }
}

impl State {
    /// For a task that the gate has stopped.
    fn requeue_stopped(&mut self, key: TaskKey, cost: Nanos) {
        if self.tasks[key].life != Life::Live {
            return self.queues.push(key, Position::Ready(Lane::Cleanup));
        }
        // A head that a whole turn did not poll may never be polled again. It keeps its right to
        // go first, but no longer blocks the others.
        if let Some(head) = self.turn.head.take().filter(|_| !self.turn.marks.head_seen) {
            self.unlink(head);
        }

        let (turn, marks, slot) = (&self.turn, &self.turn.marks, &mut self.tasks[key]);
        let progressed = marks.passed || !marks.refused || slot.polls == 1 || cost >= TINY;
        if progressed {
            self.queues.served(turn.lane, cost);
        }
        // If a forced turn kept its task at the head, those behind would never become overdue.
        let makes_way = match turn.occasion {
            Occasion::Ordinary => false,
            Occasion::Critical => true,
            Occasion::Overdue => progressed && !slot.share.is_endless(),
        };
        // A task that was stopped while taking results may have more behind its next await.
        let owed = marks.result_held.is_some()
            || marks.result_passed
            || (slot.owed && slot.polls > 1 && !self.flushing);
        let lane = turn.lane.at(slot.priority);
        slot.chain = if owed { slot.chain.saturating_add(1) } else { u8::MAX };
        self.criticals.note(key, slot);
        if makes_way || slot.share.is_spent() || marks.wish == Wish::Turn {
            self.queues.push(key, slot.go_last());
        } else {
            // It keeps its place. If its next step does not fit, `pick` holds it.
            self.queues.push_front(key, lane);
            if turn.was_waiting && !progressed && lane == turn.lane {
                self.queues.keep_waiting(key, lane);
            }
        }
        self.set_owed(key, owed);
    }
}
