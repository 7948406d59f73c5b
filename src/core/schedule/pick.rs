//! Choosing the next turn.

use super::{Schedule, Way};
use crate::base::{NEVER, Nanos, Priority};
use crate::core::tasks::slot::{Handle, Slot, TaskKey};
use crate::core::turn::refusals::Refusals;
use crate::core::turn::{Begun, Occasion, Plan};
use crate::core::{Core, State};
use crate::policy::{
    Budget, Case, Choice, Entry, Grant, Lane, Reason, Search, Seated, Sort, Standing, Step, Verdict,
};

/// How many tasks are sorted between two reads of the clock.
const SORTED_AT_ONCE: usize = 32;

#[repr(u8)] // A tag of its own is quicker to test than one that hides in `Begun`.
pub(crate) enum Pick {
    Turn(Begun),
    /// A task was moved aside, or a little was done. Read the clock and pick again.
    Again,
    Nothing,
}

/// Whether the first step of a turn may start.
#[inline(always)]
pub(super) fn may_start(budget: &Budget, now: Nanos, expected: Nanos, grant: Grant) -> bool {
    let (deadline, standing) = (budget.deadline(), Standing::Free);
    let case = Case { now, deadline, turn_end: NEVER, expected, grant, standing, in_order: true };
    matches!(case.judge(), Verdict::Go { .. })
}

/// The step that a task's next turn is for.
#[inline(always)]
fn next_step(refusals: &Refusals, slot: &Slot) -> Step {
    refusals.head_step(slot).unwrap_or_else(|| Step::new(slot.site(), slot.entry()))
}

fn plan_for(choice: &Choice<Slot>, occasion: Occasion) -> Plan {
    let &Choice { task, lane, ground, grant, allowance } = choice;
    Plan { key: task, lane: Some(lane), ground, occasion, grant, allowance }
}

impl Schedule {
    #[inline]
    fn may_sort(&self, grant: Grant) -> bool {
        self.budget.may_sort() && !self.flush.is_running() && grant != Grant::Cost
    }
}

impl State {
    /// Begins the next ordinary turn that fits the budget.
    #[inline(always)]
    pub(crate) fn pick(&mut self, core: &Core, now: Nanos) -> Pick {
        match self.schedule.queues.plain_first().filter(|_| !self.schedule.flush.is_running()) {
            Some(choice) => self.consider(core, choice, Occasion::Ordinary, now),
            None => self.search(core, now),
        }
    }

    /// `pick`, where speed matters less.
    #[inline(never)]
    pub(crate) fn search(&mut self, core: &Core, now: Nanos) -> Pick {
        let Schedule { queues, budget, flush, .. } = &mut self.schedule;
        let occasion = if flush.is_running() { Occasion::Flush } else { Occasion::Ordinary };
        let mut choice = match queues.search(&self.tasks, budget, now) {
            Search::Found(choice) => choice,
            Search::Again => return Pick::Again,
            Search::Nothing => return Pick::Nothing,
        };
        if let Some(lane) = self.schedule.queues.overtaken(&self.tasks, choice)
            && self.schedule.may_sort(choice.grant)
        {
            self.sort_backlog(core, (choice.task, lane), now);
            return Pick::Again;
        }
        if self.schedule.may_sort(choice.grant)
            && let Some(ahead) = self.schedule.queues.ahead_of_backlog(&self.tasks, choice)
        {
            if !self.tasks[ahead.task].seat().is_shelved() {
                self.sort_backlog(core, (choice.task, ahead.lane), now);
                return Pick::Again;
            }
            choice = ahead;
        }
        self.consider(core, choice, occasion, now)
    }

    /// Begins the turn of the task that is next, or else moves it out of the way.
    #[inline(always)]
    fn consider(
        &mut self,
        core: &Core,
        choice: Choice<Slot>,
        occasion: Occasion,
        now: Nanos,
    ) -> Pick {
        let (key, lane, schedule) = (choice.task, choice.lane, &mut self.schedule);
        let slot = &mut self.tasks[key];
        if !self.groups.is_in_place(slot) {
            self.move_aside(core, key);
            return Pick::Again;
        }
        // A flush waits for a job, so it gives the job's runner every turn.
        if occasion == Occasion::Flush
            && slot.handle() != Handle::Hidden
            && !schedule.flush.wants(slot.errand_mut())
        {
            schedule.queues.set_aside(&mut self.tasks, key, lane);
            return Pick::Again;
        }
        let entry = slot.entry();
        let expected = match self.refusals.head_step(slot) {
            Some(step) => self.sites.ask_class(step, slot.recent()),
            None => self.sites.expected(Step::new(slot.site(), entry), slot.recent()),
        };
        let fits = may_start(&schedule.budget, now, expected, choice.grant);
        if !fits || slot.slice().is_spent() && choice.grant != Grant::Cost {
            return self.excuse_or_pass_over(core, &{ choice }, (fits, expected), now);
        }
        if schedule.queues.next_to_sort(slot, lane).is_some() && schedule.may_sort(choice.grant) {
            self.sort_backlog(core, (key, lane), now);
            return Pick::Again;
        }
        let plan = plan_for(&choice, occasion);
        let gap = schedule.take_for_turn(slot, &plan);
        let begun = self.turn.begin(slot, plan, entry, now);
        gap.close(&mut self.tasks);
        Pick::Turn(begun)
    }

    /// Begins a turn that is not in the usual order.
    pub(super) fn force(&mut self, plan: Plan, now: Nanos) -> Pick {
        let slot = &mut self.tasks[plan.key];
        let entry = match plan.occasion {
            Occasion::Drop(_) => Entry::Drop,
            _ => slot.entry(),
        };
        let gap = self.schedule.take_for_turn(slot, &plan);
        let begun = self.turn.begin(slot, plan, entry, now);
        gap.close(&mut self.tasks);
        Pick::Turn(begun)
    }

    /// For a task whose group has been cancelled, paused or given a share.
    #[inline(never)]
    fn move_aside(&mut self, core: &Core, key: TaskKey) {
        match self.groups.standing(&self.tasks[key]) {
            Standing::Free => self.move_to_own_account(core, key),
            Standing::Cancelled => self.cancel(core, key),
            Standing::Paused => self.park(key),
        }
    }

    /// For a task whose step does not fit, or whose slice is spent.
    #[inline(never)]
    fn excuse_or_pass_over(
        &mut self,
        core: &Core,
        choice: &Choice<Slot>,
        (fits, expected): (bool, Nanos),
        now: Nanos,
    ) -> Pick {
        if !fits && self.is_in_doubt(now) {
            let slot = &self.tasks[choice.task];
            // A task that grinds loses nothing by waiting for the next tick.
            let grinds = choice.lane.reason() == Reason::Round || slot.slice().is_spent();
            let mean =
                if grinds { NEVER } else { self.sites.mean(next_step(&self.refusals, slot)) };
            if self.schedule.budget.excuses(now, expected, mean) {
                let choice = Choice { grant: Grant::Deadline, ..*choice };
                return self.force(plan_for(&choice, Occasion::Ordinary), now);
            }
        }
        self.pass_over(core, choice, (fits, expected), now);
        Pick::Again
    }

    fn pass_over(
        &mut self,
        core: &Core,
        choice: &Choice<Slot>,
        (fits, expected): (bool, Nanos),
        now: Nanos,
    ) {
        let (key, lane) = (choice.task, choice.lane);
        let (slot, schedule) = (&self.tasks[key], &mut self.schedule);
        if slot.slice().is_spent() {
            // It sits out a round, to pay for a long step. Rounds that those ahead of it miss too,
            // because they are held, would pay for nothing.
            if fits
                || slot.seat().is_shelved()
                || !schedule.queues.is_passing_over(&self.tasks, slot, lane)
            {
                self.dequeue(key);
                return self.queue(core, key, Way::Last);
            }
        } else {
            let room = schedule.budget.deadline().saturating_sub(now);
            schedule.queues.passed_over(&self.tasks, key, lane, room);
            self.report_held(core, key, next_step(&self.refusals, slot), expected);
        }
        let (sort, schedule) = (self.sort_of(key, lane.reason()), &mut self.schedule);
        schedule.queues.hold(&mut self.tasks, choice, (sort, expected), (&schedule.budget, now));
    }

    /// Tells the reports of a step that does not fit.
    pub(super) fn report_held(&mut self, core: &Core, key: TaskKey, step: Step, expected: Nanos) {
        self.sites.count_held(step);
        let slot = &self.tasks[key];
        // Stopping before the deadline is what a grinder does in every frame, and no news.
        let is_stuck = slot.last_frame() != core.frame() as u32 || slot.polls() == 0;
        if is_stuck || expected > self.schedule.budget.length().max(self.sites.scale()) {
            self.tally.note_held(slot.name(), &self.sites[step.site()], expected);
        }
    }

    /// What a task is shelved by, in a lane for `reason`.
    pub(super) fn sort_of(&mut self, key: TaskKey, reason: Reason) -> Sort {
        let slot = &mut self.tasks[key];
        let step = next_step(&self.refusals, slot);
        let keeps_order = reason == Reason::Round || slot.slice().is_endless();
        Sort { class: step.class(slot.recent()), flow: (!keeps_order).then_some(step.site()) }
    }

    /// Sorts some of the tasks that wait in `lane` while `first` is left over, so that those with little
    /// to do are found.
    #[inline(never)]
    fn sort_backlog(&mut self, core: &Core, (first, lane): (TaskKey, Lane), now: Nanos) {
        for _ in 0..SORTED_AT_ONCE {
            let Some(key) = self.schedule.queues.next_to_sort(&self.tasks[first], lane) else {
                break;
            };
            let sort = self.sort_of(key, lane.reason());
            self.schedule.queues.sort(&mut self.tasks, key, lane, sort);
        }
        self.schedule.budget.sorted(core.now() - now);
    }

    /// The next of this frame's `Critical` turns.
    pub(crate) fn pick_critical(&mut self, core: &Core, now: Nanos) -> Pick {
        let Some(task) = self.schedule.criticals.pop() else { return Pick::Nothing };
        let Some(key) = self.tasks.find_live(task) else { return Pick::Again };
        self.tasks[key].unlist();
        if self.tasks[key].priority() != Priority::Critical || self.position(key).lane().is_none() {
            return Pick::Again;
        }
        if !self.groups.is_in_place(&mut self.tasks[key]) {
            self.move_aside(core, key);
        }
        let Some(lane) = self.position(key).lane() else { return Pick::Again };
        let ground = self.schedule.queues.ground_of_critical(&self.tasks, key, lane);
        let plan = Plan::apart(key, Occasion::Critical, Grant::Deadline);
        self.force(Plan { lane: Some(lane), ground, ..plan }, now)
    }

    /// One step for the task that has waited longest in an overdue lane, whatever the time.
    pub(crate) fn pick_overdue(&mut self, core: &Core, lane: Lane, now: Nanos) -> Pick {
        // `Critical` tasks have just had their turns, and gone behind any others.
        let eligible = |slot: &Slot| slot.priority() != Priority::Critical;
        let Some(choice) = self.schedule.queues.search_overdue(&self.tasks, lane, eligible) else {
            return Pick::Nothing;
        };
        if !self.groups.is_in_place(&mut self.tasks[choice.task]) {
            self.move_aside(core, choice.task);
            return Pick::Again;
        }
        // A job whose task's group has been cancelled would spend the step on finding that out.
        if let Some(owner) = self.jobs.owner_behind(choice.task)
            && let Some(owner) = self.tasks.find_live(owner)
            && self.groups.standing(&self.tasks[owner]) == Standing::Cancelled
        {
            self.cancel(core, owner);
            return Pick::Again;
        }
        self.schedule.queues.grant_overdue(&self.tasks, &choice);
        self.force(plan_for(&choice, Occasion::Overdue), now)
    }
}
