//! The executor's own work of finding out who is ready, done a little at a time.

use super::tick::Tick;
use crate::base::{Nanos, Priority, PrioritySet};
use crate::core::schedule::Chore;

/// How many chores of each kind are done between two turns that they outrank.
pub(super) const BATCH: usize = 16;
/// Even a free chore is charged, or a flood from other threads would never make way on a clock that
/// is coarse or manual.
const MIN_CHARGE: Nanos = 16;
/// The most chores of one kind between two turns, in a tick with no deadline.
const MAX_BATCH: Nanos = 1 << 16;

impl Tick<'_, '_> {
    /// The priorities that have chores.
    pub(super) fn pending_chores(&self) -> PrioritySet {
        let (chores, mail) = self.core.state().pending_chores(self.core);
        chores.union(mail)
    }

    /// Does the chores that go ahead of the next turn. Says whether there were any chores, and
    /// whether some are left that outrank that turn.
    pub(super) fn keep_up_with_chores(&mut self) -> (bool, bool) {
        let pending = self.pending_chores();
        if pending.is_empty() {
            return (false, false);
        }
        for priority in pending.iter() {
            if self.now >= self.end {
                break;
            }
            let allowance = self.core.state().chore_allowance(priority);
            match allowance {
                Some(0) => {}
                Some(time) => {
                    let count = time.div_ceil(MIN_CHARGE).min(MAX_BATCH) as usize;
                    self.chores(priority, count, self.end.min(self.now.saturating_add(time)));
                }
                // A small batch now, and another after the next turn.
                None => self.chores(priority, BATCH, self.end),
            }
        }
        let turns = self.core.state().priority_of_turns();
        let highest = self.pending_chores().highest().map(Priority::at_most_high);
        (true, highest.zip(turns).is_some_and(|(chores, turns)| chores.outranks(turns)))
    }

    /// Does up to `count` chores of each kind. Each kind stops at `until`, but gets at least one.
    #[inline(never)]
    pub(super) fn chores(&mut self, priority: Priority, count: usize, until: Nanos) {
        let (core, start, mut done) = (self.core, self.now, 0);
        if core.state().pending_chores(core).0.contains(priority) {
            for chore in Chore::ALL {
                done += self.repeat(count, until, || core.do_chore(chore, priority));
            }
        }
        // Mail that comes meanwhile is left, or another thread could keep this going.
        let mut left = usize::MAX;
        let taken = self.repeat(count, until, || {
            let mail = if left > 0 { core.inbox().pop(priority) } else { None };
            let Some((message, behind)) = mail else { return false };
            left = behind.min(left - 1);
            core.receive(message);
            true
        });
        let cost = (self.now - start).max((done + taken) as Nanos * MIN_CHARGE);
        core.state().did_chores(core, priority, taken, cost);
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
