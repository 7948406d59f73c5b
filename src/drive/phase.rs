//! A tick that gives turns to the waiters of one phase.

use std::rc::Rc;

use super::tick::{Limit, Tick};
use crate::base::Priority;
use crate::core::Core;
use crate::core::schedule::pick::Pick;
use crate::core::schedule::roster::Roster;
use crate::policy::{Grant, TickKind, Verdict};
use crate::report::frame::FrameReport;

pub(super) fn run_phase(
    core: &Rc<Core>,
    roster: &Roster,
    limit: Limit,
    overdue_after: u32,
) -> FrameReport {
    Tick::run(core, TickKind::Phase, limit, None, |tick| tick.phase(roster, overdue_after)).1
}

impl Tick<'_, '_> {
    fn phase(&mut self, roster: &Roster, overdue_after: u32) {
        let _run = roster.begin_run(self.core.state.borrow().groups.resumes());
        while self.call(roster, Priority::Critical, true) {}
        if let Some(priority) = roster.overdue(overdue_after) {
            self.until_one_turn(usize::MAX, |tick| tick.call(roster, priority, true));
        }
        // A turn may change the priority of other waiters.
        while let Some(priority) = roster.best_priority()
            && (self.now < self.end || priority == Priority::Critical)
        {
            self.call(roster, priority, priority == Priority::Critical);
        }
        self.left_over = roster.left_over();
    }

    /// Gives the next waiter of `priority` its turn, if it may have one. With `forced`, that is
    /// whatever the time. Says whether there was a waiter.
    fn call(&mut self, roster: &Roster, priority: Priority, forced: bool) -> bool {
        let Some(call) = roster.next(priority) else { return false };
        let mut state = self.core.state.borrow_mut();
        let grant = if forced { Grant::Deadline } else { state.budget.grant(call.room.is_some()) };
        let judged = state.find_live(call.task).ok_or(Verdict::Cancelled).and_then(|key| {
            state.pick_in_phase(self.core, (key, call.at, call.room), self.now, grant)
        });
        drop(state);
        let pick = match judged {
            Ok(leave) => {
                roster.serve(&call, forced);
                self.follow(Pick::Turn(leave));
                let is_refused = self.core.state.borrow().has_refused_branch(call.task);
                if is_refused && priority != Priority::Critical {
                    roster.suspect_refusal(&call, forced);
                }
                return true;
            }
            Err(Verdict::DoesNotFit) => {
                roster.miss(call.entry, self.end - self.now);
                Pick::Again
            }
            Err(_) => {
                // The wait may be inside a shared future, which another task can take over.
                roster.set_aside(call.entry).into_iter().for_each(crate::core::turn::gate::wake);
                Pick::Again
            }
        };
        self.follow(pick)
    }
}
