//! Which task goes next, and the executor's own work of finding out who is ready.

mod chores;
mod cleaning;
mod criticals;
pub(crate) mod errands;
mod phases;
mod pick;
mod ready;
pub(crate) mod roster;
mod ticks;
pub(crate) mod wakeups;

pub(crate) use chores::Chore;
pub(crate) use cleaning::{Predecessor, Urgency};
use criticals::Criticals;
use errands::Flush;
pub(crate) use pick::Pick;
use ready::Way;
use wakeups::Wakeups;

use super::tasks::slot::Slot;
use super::turn::{Occasion, Plan};
use crate::base::{Nanos, PrioritySet};
use crate::policy::{Budget, Came, Cleanup, Queues, Reason, Seated};

#[derive(Default)]
pub(super) struct Schedule {
    budget: Budget,
    queues: Queues<Slot>,
    cleanup: Cleanup<Slot>,
    criticals: Criticals,
    flush: Flush,
    wakeups: Wakeups,
    /// The priorities that may have chores, mail aside.
    chores: PrioritySet,
    /// Why the tasks that are being woken now are ready.
    waking_for: Reason,
}

impl Schedule {
    #[inline]
    pub(super) fn deadline(&self) -> Nanos {
        self.budget.deadline()
    }

    /// Charges a turn of `cost` to everything that pays for it.
    #[inline(always)]
    pub(super) fn charge(&mut self, slot: &mut Slot, plan: &Plan, cost: Nanos) {
        if let Some(lane) = plan.lane {
            slot.slice_mut().charge(cost, || self.budget.length());
            return self.queues.charge(slot, lane, plan.ground, cost);
        }
        // A task that kept its place through a turn in a phase would never get out of debt there.
        if slot.seat().is_out() {
            slot.slice_mut().charge(cost, || self.budget.length());
        }
        if let Occasion::Drop(track) = plan.occasion {
            self.budget.cleaned(cost);
            // Beyond a tick, a hiccup is forgiven.
            self.cleanup.served(track, cost.min(self.budget.length()));
        } else {
            self.queues.charge_apart(slot, cost);
        }
    }

    /// Notes that a turn has got its task somewhere.
    #[inline(always)]
    pub(super) fn note_progress(&mut self, plan: &Plan) {
        if let Some(lane) = plan.lane {
            let came = match plan.occasion {
                Occasion::Critical => Came::OutOfTurn,
                Occasion::Overdue => Came::Overdue,
                _ => Came::InTurn,
            };
            self.queues.progressed(plan.key, lane, plan.ground, came);
        }
    }
}
