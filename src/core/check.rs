//! The core's invariants, which this project's own tests check after each tick.

use super::{Core, State};
use crate::base::Priority;
use crate::core::tasks::slot::{Handle, Life, Slot};
use crate::policy::{Position, Seated};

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
        assert!(core.turn.task().is_none() && self.passage.is_none(), "a turn outlived its tick");
        let count =
            |is: &dyn Fn(&Slot) -> bool| self.tasks.iter().filter(|(_, slot)| is(slot)).count();
        let position = |slot: &Slot| self.queues.position(slot);
        assert_eq!(count(&|slot| slot.life() != Life::Finished), self.census.tasks);
        assert_eq!(count(&|slot| slot.handle() == Handle::Watched), self.watchers.len());
        assert_eq!(count(&|slot| position(slot) == Position::Cleanup), self.cleanup.len());
        assert_eq!(count(&|slot| slot.errand.is_owed()), self.flush.owed());
        let in_lanes = count(&|slot| {
            matches!(
                position(slot),
                Position::Ready(_) | Position::Held(_) | Position::NextFrame(_)
            )
        });
        assert_eq!(in_lanes, self.queues.check(&self.tasks));
        for priority in Priority::ALL {
            let is_noted = self.chores.contains(priority);
            assert!(is_noted || self.chores_left(core, priority) == 0, "a chore would be missed");
        }

        for (key, slot) in self.tasks.iter() {
            self.refusals.check(key, slot);
            let is_out = slot.seat().is_out();
            match slot.life() {
                Life::Live => {
                    let has_work =
                        slot.polls() == 0 || !slot.refused.is_empty() || slot.errand.is_owed();
                    assert!(!(has_work && is_out), "a task with work to do is in no queue");
                    let is_put_off = matches!(position(slot), Position::NextFrame(_));
                    assert!(!(slot.errand.is_owed() && is_put_off), "a flush would wait for ever");
                    let lane = position(slot).lane();
                    assert!(
                        lane.is_none_or(|lane| lane.priority() == slot.priority().at_most_high())
                    );
                    assert_eq!(
                        slot.priority(),
                        self.lending.priority_of(slot.party, slot.own_priority())
                    );
                }
                // It is out only while another thread's wake is on its way.
                Life::Cancelled => assert!(is_out || position(slot) == Position::Cleanup),
                Life::Finished => {
                    assert!(is_out && slot.handle() == Handle::Held, "a finished task was kept");
                    assert!(
                        slot.refused.is_empty() && slot.followers.is_none() && slot.party.is_none()
                    );
                }
            }
        }
    }
}
