//! The core's invariants, which this project's own tests check after each tick.

use super::{Core, State};

use crate::core::tasks::slot::{Handle, Life, Slot};

/// A larger game is checked in fewer ticks, so that its test stays quick.
const TASKS_PER_TICK: usize = 64;

impl Core {
    pub(crate) fn check_invariants(&self) {
        let state = self.state.borrow();
        let period = (state.tasks.capacity() / TASKS_PER_TICK + 1) as u64;
        if state.tally.ticks().is_multiple_of(period) {
            state.check(self);
        }
    }
}

impl State {
    fn check(&self, core: &Core) {
        assert!(self.turn.task().is_none(), "a turn outlived its tick");
        let count = |is: fn(&Slot) -> bool| self.tasks.iter().filter(|(_, slot)| is(slot)).count();
        assert_eq!(count(|slot| slot.life() != Life::Finished), self.census.tasks);
        assert_eq!(count(|slot| slot.handle() == Handle::Watched), self.watchers.len());
        self.check_schedule(core);
        for (key, slot) in self.tasks.iter() {
            self.refusals.check(key, slot);
            let priority = self.lending.priority_of(slot.party(), slot.own_priority());
            match slot.life() {
                Life::Live => assert_eq!(slot.priority(), priority),
                Life::Cancelled => {}
                Life::Finished => assert!(
                    slot.handle() == Handle::Held && !slot.has_ties(),
                    "a finished task was kept"
                ),
            }
        }
    }
}
