//! A tick that gives turns to the waiters of one phase.

use std::rc::Rc;

use super::chores::BATCH;
use super::tick::{Limit, Tick};
use crate::core::Core;
use crate::core::schedule::Pick;
use crate::core::schedule::roster::{Among, Roster};
use crate::policy::TickKind;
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
        let (start, run) = (self.now, self.core.state().begin_run(roster));
        let (mut unparked, half) = (0, start + (self.end - start) / 2);
        while run
            .unpark()
            .is_some_and(|is_critical| is_critical || unparked < BATCH || self.now < half)
        {
            unparked += 1;
            self.read_clock();
        }
        while self.call(roster, Among::Critical) {}
        run.count_waits();
        while let Some(lane) = run.next_overdue(overdue_after)
            && !self.until_one_turn(usize::MAX, |tick| tick.call(roster, Among::Overdue(lane)))
        {
        }
        loop {
            // A turn may make other waiters `Critical`.
            let has_time = self.now < self.end || self.is_in_doubt();
            if !self.call(roster, if has_time { Among::All } else { Among::Critical }) {
                break;
            }
        }
        self.left_over = run.end(self.end - start, self.now - start);
    }

    /// Gives the next waiter its turn, if it may have one. Says whether there was a waiter.
    #[inline(never)]
    fn call(&mut self, roster: &Roster, among: Among) -> bool {
        let (core, before) = (self.core, self.now);
        let pick = core.state().pick_in_phase(core, roster, among, before);
        let Pick::Turn(begun) = pick else { return self.follow(pick) };
        let mut state = self.turn(begun);
        state.end_turn_in_phase(roster, self.now - before);
        if state.has_failures() {
            drop(state);
            self.report_failures();
        }
        true
    }
}
