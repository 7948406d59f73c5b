//! What the schedule does when a tick or a frame begins and ends.

use super::errands::Flush;
use crate::base::{Nanos, Priority};
use crate::core::tasks::slot::{Life, Slot};
use crate::core::{Core, State};
use crate::policy::{Budget, Lane, Position, TickKind};

impl State {
    /// Begins a tick whose work is to be done by `end`, on a clock with this `grain`.
    pub(in crate::core) fn open_schedule(
        &mut self,
        kind: TickKind,
        (start, end): (Nanos, Nanos),
        grain: Nanos,
    ) {
        let schedule = &mut self.schedule;
        let has_due_work = matches!(kind, TickKind::Frame | TickKind::Phase);
        schedule.budget = Budget::new(start, end).doubting(if has_due_work { grain } else { 0 });
        self.groups.close_accounts(|closed| schedule.queues.accounts().close(closed));
        schedule.queues.begin_tick(&mut self.tasks, kind, schedule.budget.length());
        self.sites.set_scale(schedule.queues.scale());
    }

    pub(in crate::core) fn close_schedule(&mut self, kind: TickKind, elapsed: Nanos) {
        self.schedule.queues.end_tick(kind, self.schedule.budget.length(), elapsed);
        // A tick may also empty a lane by moving its tasks aside.
        self.schedule.queues.end_idle_waits();
    }

    /// Whether small steps may still be picked, though a coarse clock says that time is up.
    #[inline]
    pub(crate) fn is_in_doubt(&self, now: Nanos) -> bool {
        self.schedule.budget.is_in_doubt(now)
    }

    /// Makes due what has waited for the frame.
    pub(in crate::core) fn begin_frame(&mut self, core: &Core) {
        self.schedule.queues.begin_frame(&mut self.tasks);
        self.schedule.cleanup.begin_frame();
        self.schedule.wakeups.release(None);
        self.note_chores(core);
    }

    /// Fixes which tasks get a `Critical` turn in this frame.
    pub(crate) fn line_up_criticals(&mut self) {
        self.schedule.criticals.line_up();
    }

    /// Counts this frame for each lane that has work.
    pub(crate) fn count_waits(&mut self) {
        self.schedule.queues.count_waits(&self.tasks);
    }

    pub(crate) fn next_overdue(&mut self, frames: u32) -> Option<Lane> {
        self.schedule.queues.next_overdue(frames)
    }

    /// Hears what the overdue step has cost.
    pub(crate) fn end_overdue(&mut self, cost: Nanos) {
        self.schedule.queues.end_overdue(cost);
    }

    /// Lets this tick start one step that does not fit, rather than none.
    pub(crate) fn make_eager(&mut self) {
        self.schedule.queues.make_eager();
    }

    /// The most room that a step of a frame can hope for by waiting.
    pub(in crate::core) fn scale(&self) -> Nanos {
        self.schedule.queues.scale()
    }

    pub(crate) fn flush(&mut self) -> &mut Flush {
        &mut self.schedule.flush
    }

    pub(crate) fn awaits_frame(&self) -> bool {
        self.schedule.queues.awaits_frame() || self.schedule.wakeups.awaits_frame()
    }

    /// A lower bound on the ready work, which is zero only if there is none.
    pub(crate) fn backlog(&self, core: &Core) -> usize {
        let schedule = &self.schedule;
        let chores: usize = schedule.chores.iter().map(|it| self.chores_left(core, it)).sum();
        schedule.queues.len()
            + schedule.cleanup.len()
            + self.groups.sweeps()
            + chores
            + core.inbox.len()
    }

    /// Checks that the schedule's counts agree with its tasks, and that none has been forgotten.
    pub(in crate::core) fn check_schedule(&self, core: &Core) {
        let schedule = &self.schedule;
        let count = |is: &dyn Fn(&Slot, Position) -> bool| {
            self.tasks.iter().filter(|(_, slot)| is(slot, schedule.queues.position(slot))).count()
        };
        assert_eq!(count(&|_, at| matches!(at, Position::Cleanup(..))), schedule.cleanup.len());
        assert_eq!(count(&|slot, _| slot.errand().is_owed()), schedule.flush.owed());
        let in_lanes = count(&|_, at| matches!(at, Position::Ready(_) | Position::NextFrame(_)));
        assert_eq!(in_lanes, schedule.queues.check(&self.tasks));
        for priority in Priority::ALL {
            let is_noted = schedule.chores.contains(priority);
            assert!(is_noted || self.chores_left(core, priority) == 0, "a chore would be missed");
        }
        for (key, slot) in self.tasks.iter() {
            let (position, is_owed) = (self.position(key), slot.errand().is_owed());
            let has_work = slot.polls() == 0 || slot.has_refusals() || is_owed;
            match (slot.life(), position) {
                (Life::Live, Position::Out) => {
                    assert!(!has_work, "a task with work is in no queue")
                }
                (Life::Live, Position::NextFrame(_)) => {
                    assert!(!is_owed, "a flush would wait for ever")
                }
                (Life::Live, Position::Ready(lane)) => {
                    assert_eq!(lane.priority(), slot.priority().at_most_high())
                }
                // It is out only while another thread's wake is on its way.
                (Life::Live, _) | (_, Position::Out) | (Life::Cancelled, Position::Cleanup(..)) => {
                }
                (life, position) => panic!("a task that is {life:?} is at {position:?}"),
            }
        }
    }
}
