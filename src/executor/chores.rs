//! The executor's own work of finding out who is ready, done a little at a time.

use super::tick::Tick;
use crate::policy::{Nanos, Priority};
use crate::state::{self, State};
use crate::time::timers::Expiry;

/// How many wake-ups of each kind are done between two turns.
pub(super) const BATCH: usize = 16;

impl Tick<'_, '_> {
    /// The highest priority that has chores.
    #[inline(always)]
    pub(super) fn pending_chores(&self, state: &State) -> Option<Priority> {
        let mail = self.core.inbox.occupied();
        state.chores.union(mail).highest()?;
        // Other threads may never stop sending, and must not hold a flush up.
        if self.mail == Some(0) && state.is_settled() {
            state.chores.highest()
        } else {
            state.chores.union(mail).highest()
        }
    }

    /// Does up to `count` chores of each kind. Each kind stops at `until`, but gets at least one.
    #[inline(never)]
    pub(super) fn chores(&mut self, priority: Priority, count: usize, until: Nanos) {
        let core = self.core;
        if core.state.borrow().chores.contains(priority) {
            self.repeat(count, until, || {
                let waker = core.state.borrow_mut().waiters.pop_due(priority);
                waker.map(|waker| state::wake(Some(waker))).is_some()
            });
            self.repeat(count, until, || match core.root.time.expire_one(priority) {
                Expiry::Wake(waker) => {
                    state::wake(Some(waker));
                    true
                }
                Expiry::Moved => true,
                Expiry::NothingDue => false,
            });
            self.repeat(count, until, || core.state.borrow_mut().unpark_one(priority));
            let mut state = core.state.borrow_mut();
            let left = state.chores_left(&core.root, priority);
            state.chores.set(priority, left > 0);
        }

        let count = count.min(core.inbox.len_of(priority));
        let taken = self.repeat(count, until, || {
            core.inbox.pop(priority).map(|message| core.receive(message)).is_some()
        });
        self.mail = self.mail.map(|mail| mail.saturating_sub(taken));
        self.report_failures();
    }

    /// Returns how many times `chore` found something to do.
    #[inline]
    fn repeat(&mut self, count: usize, until: Nanos, mut chore: impl FnMut() -> bool) -> usize {
        let mut done = 0;
        while done < count && chore() {
            done += 1;
            self.read_clock();
            if self.now >= until {
                break;
            }
        }
        done
    }
}
