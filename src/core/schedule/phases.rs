//! Choosing the turns of a run of a phase.

use super::Pick;
use super::pick::may_start;
use super::roster::{Among, Roster, Run};
use crate::base::{NEVER, Nanos, Priority};
use crate::core::turn::{Leave, Occasion};
use crate::core::{Core, State};
use crate::policy::{Entry, Grant, Search, Sort, Standing, Step};

impl State {
    pub(crate) fn begin_run<'a>(&mut self, roster: &'a Roster) -> Run<'a> {
        let run = roster.begin_run(self.groups.resumes(), self.schedule.budget.length());
        self.sites.set_scale(roster.scale());
        run
    }

    /// A turn for the next waiter of those that it is `among`.
    pub(crate) fn pick_in_phase(
        &mut self,
        core: &Core,
        roster: &Roster,
        among: Among,
        now: Nanos,
    ) -> Pick {
        let budget = &self.schedule.budget;
        let (choice, task, at) = match roster.search(among, budget, now) {
            (Search::Found(choice), Some((task, at))) => (choice, task, at),
            (Search::Nothing, _) => return Pick::Nothing,
            _ => return Pick::Again,
        };
        let is_free = |&key: &_| self.groups.standing(&self.tasks[key]) == Standing::Free;
        let Some(key) = self.tasks.find_live(task).filter(is_free) else {
            // The wait may be inside a shared future, which another task can take over.
            self.schedule.wake_later(roster.park(choice.task));
            return Pick::Again;
        };
        let slot = &mut self.tasks[key];
        let step =
            Step::new(self.sites.find(slot.origin(), at, slot.label(), slot.site()), Entry::Await);
        let expected = self.sites.expected(step, slot.recent());
        if !may_start(budget, now, expected, choice.grant) {
            let sort = Sort { class: step.class(slot.recent()), flow: None };
            roster.hold(&choice, (sort, expected), (budget, now));
            self.report_held(core, key, step, expected);
            return Pick::Again;
        }
        roster.serve(&choice);
        // Every wait of a `Critical` task goes on. Others have the grant for one step only.
        let (each, allowance) = match slot.priority() {
            Priority::Critical => (Grant::Deadline, NEVER),
            _ => (Grant::Slice, choice.allowance),
        };
        // Other work that is ready keeps its place through the turn.
        if self.schedule.queues.position(slot).lane().is_none() {
            self.take_apart(key);
        }
        self.force(
            Leave { allowance, ..Leave::apart(key, Occasion::Phase(each), choice.grant) },
            now,
        )
    }

    /// Ends the turn that `pick_in_phase` gave, which took `cost`.
    pub(crate) fn end_turn_in_phase(&mut self, roster: &Roster, cost: Nanos) {
        roster.end_turn(cost, |task| {
            self.tasks.find_live(task).is_some_and(|key| self.tasks[key].has_refusals())
        });
    }
}
