//! Choosing the turns of a run of a phase.

use std::rc::Rc;

use super::Pick;
use super::pick::may_start;
use super::roster::{Among, Roster, Run, Ticket};
use crate::base::{Line, NEVER, Nanos, Priority};
use crate::core::tasks::slot::Slot;
use crate::core::turn::{Occasion, Plan};
use crate::core::{Core, State};
use crate::policy::{Entry, Grant, Seated, SiteKey, Sort, Standing, Step};

impl State {
    pub(crate) fn begin_run<'a>(&mut self, roster: &'a Roster) -> Run<'a> {
        let run = roster.begin_run(self.groups.resumes(), self.schedule.budget.length());
        self.sites.set_scale(roster.scale());
        run
    }

    /// A turn for the next waiter of those that it is `among`.
    #[inline(always)]
    pub(crate) fn pick_in_phase(
        &mut self,
        core: &Core,
        roster: &Roster,
        among: Among,
        now: Nanos,
    ) -> Pick {
        let budget = &mut self.schedule.budget;
        let (choice, task, (at, site)) = match roster.search(among, budget, now) {
            Ok(found) => found,
            Err(pick) => return pick,
        };
        let mut is_free = |slot: &mut Slot| {
            slot.is_live_as(task)
                && (self.groups.is_in_place(slot) || self.groups.standing(slot) == Standing::Free)
        };
        let Some(mut slot) = self.tasks.get_mut(task.key).and_then(|it| is_free(it).then_some(it))
        else {
            // The wait may be inside a shared future, which another task can take over.
            self.schedule.wake_later(roster.park(choice.task));
            return Pick::Again;
        };
        let (key, step) = (task.key, Step::new(site, Entry::Await));
        let expected = self.sites.expected(step, slot.recent());
        let grant = if may_start(budget, now, expected, choice.grant) {
            choice.grant
        } else if budget.is_in_doubt(now) && budget.excuses(now, expected, self.sites.mean(step)) {
            Grant::Deadline
        } else {
            let sort = Sort { class: step.class(slot.recent()), flow: None };
            roster.hold(&{ choice }, (sort, expected), (budget, now));
            self.report_held(core, key, step, expected);
            return Pick::Again;
        };
        let is_alone = roster.serve(&choice, self.followers.is_sole(slot));
        // Every wait of a `Critical` task goes on. Others have the grant for one step only.
        let (each, allowance) = match slot.priority() {
            Priority::Critical => (Grant::Deadline, NEVER),
            _ => (Grant::Slice, choice.allowance),
        };
        // Other work that is ready keeps its place through the turn.
        if !slot.seat().is_out() && self.schedule.queues.position(slot).lane().is_none() {
            self.dequeue(key);
            slot = &mut self.tasks[key];
        }
        if slot.seat().is_out() {
            self.groups.assign_account(slot);
            slot.slice_mut().reset();
        }
        let plan = Plan { allowance, ..Plan::apart(key, Occasion::Phase(each), grant) };
        Pick::Turn(self.turn.begin_in_phase(slot, plan, (at, site), is_alone, now))
    }

    /// Ends the turn that `pick_in_phase` gave, which took `cost`.
    #[inline(always)]
    pub(crate) fn end_turn_in_phase(&mut self, roster: &Roster, cost: Nanos) {
        let has_refusals =
            |task| self.tasks.find_live(task).is_some_and(|key| self.tasks[key].has_refusals());
        if let Some(follower) = roster.end_turn(cost, has_refusals) {
            self.followers.remove(follower);
        }
    }
}

/// A wait's side.
impl Core {
    /// Puts a wait of the running task on a roster.
    #[inline(always)]
    pub(crate) fn join_roster(&self, roster: &Rc<Roster>, at: Line) -> Ticket {
        let site = self.site_at(at);
        roster.take_over((at, site)).unwrap_or_else(|| self.add_to_roster(roster, (at, site)))
    }

    #[inline(never)]
    fn add_to_roster(&self, roster: &Rc<Roster>, at: (Line, SiteKey)) -> Ticket {
        let waiter = roster.add(self.running_task(), self.priority(), at);
        Ticket { waiter, follower: self.follow(roster.clone(), waiter.cast()) }
    }

    /// For a wait inside a shared future, which goes with whichever task has polled it last.
    pub(crate) fn claim_ticket(&self, roster: &Rc<Roster>, ticket: &mut Ticket, at: Line) {
        if !self.follows_running_task(ticket.follower) {
            let follower = self.follow(roster.clone(), ticket.waiter.cast());
            self.unfollow(std::mem::replace(&mut ticket.follower, follower));
            roster.transfer(ticket.waiter, self.running_task(), self.priority(), self.site_at(at));
        }
    }

    pub(crate) fn leave_roster(&self, roster: &Roster, ticket: Ticket) {
        self.unfollow(ticket.follower);
        let _waker = roster.remove(ticket.waiter);
    }

    #[inline(always)]
    fn site_at(&self, at: Line) -> SiteKey {
        let state = &mut *self.state();
        state.turn.site_of(at, &state.tasks[state.turn.key()], &mut state.sites)
    }
}
