//! Choosing the next turn.

use crate::base::{Line, NEVER, Nanos, Priority};
use crate::core::schedule::ready::Entry;
use crate::core::tasks::slot::{Life, Slot, TaskKey, TaskRef};
use crate::core::turn::passage::Occasion;
use crate::core::{Core, State};
use crate::policy::{
    Budget, Case, Expected, Grant, Ground, Lane, Position, Search, Seated, SiteKey, Sites,
    Standing, Trial, Verdict,
};

/// Leave for one turn.
pub(crate) struct Leave {
    pub(crate) key: TaskKey,
    /// The lane that it comes from, and that its time is charged to.
    pub(crate) lane: Option<Lane>,
    pub(crate) ground: Ground,
    pub(crate) occasion: Occasion,
    pub(crate) grant: Grant,
    /// How long the turn may last, whatever its slice.
    pub(crate) allowance: Nanos,
    pub(crate) trial: Option<(SiteKey, Trial)>,
}

impl Leave {
    pub(crate) fn is_for_dropping(&self) -> bool {
        self.occasion == Occasion::Drop
    }

    fn forced(key: TaskKey, lane: Option<Lane>, occasion: Occasion, grant: Grant) -> Self {
        Self { key, lane, ground: Ground::Forced, occasion, grant, allowance: NEVER, trial: None }
    }
}

pub(crate) enum Pick {
    Turn(Leave),
    /// A task was moved aside, or a little was done. Read the clock and pick again.
    Again,
    Nothing,
}

/// The facts about the first step of a turn, which is to be at `site`.
#[inline(always)]
pub(crate) fn case(
    (budget, sites): (&Budget, &Sites),
    slot: &Slot,
    site: SiteKey,
    now: Nanos,
    grant: Grant,
) -> Case {
    case_of(budget, slot.history.expected(site, || &sites[site], budget.scale()), now, grant)
}

/// The same, for a step whose cost is known.
#[inline(always)]
pub(crate) fn case_of(budget: &Budget, expected: Expected, now: Nanos, grant: Grant) -> Case {
    Case {
        now,
        deadline: budget.deadline(),
        turn_end: NEVER,
        expected,
        grant,
        standing: Standing::Free,
        in_order: true,
    }
}

impl State {
    pub(crate) fn case(&self, slot: &Slot, site: SiteKey, now: Nanos, grant: Grant) -> Case {
        case((&self.budget, &self.sites), slot, site, now, grant)
    }

    /// The site of the step that a task's next turn is for.
    fn next_site(&self, slot: &Slot) -> SiteKey {
        self.refusals.head_site(slot).unwrap_or_else(|| slot.resumes_at().0)
    }

    /// That site, and what the step is expected to cost.
    pub(crate) fn next_step(&self, slot: &Slot) -> (SiteKey, Nanos) {
        let site = self.next_site(slot);
        (site, self.case(slot, site, 0, Grant::Nothing).expected.bare)
    }

    /// Moves a task aside if its group has been cancelled or paused, and says whether it did.
    fn set_aside(&mut self, core: &Core, key: TaskKey) -> bool {
        match self.groups.standing(&self.tasks[key]) {
            Standing::Free => return false,
            Standing::Cancelled => self.cancel(core, key, true),
            Standing::Paused => self.park(key),
        }
        true
    }

    /// A quick test that neither `pick` nor `pick_cleanup` would find anything, as at most ticks' end.
    #[inline]
    pub(crate) fn has_nothing_to_pick(&self) -> bool {
        !self.queues.has_accounts() && self.queues.occupied().is_empty() && !self.has_cleanup()
    }

    /// The next ordinary turn that fits the budget.
    pub(crate) fn pick(&mut self, core: &Core, now: Nanos) -> Pick {
        let choice = match self.queues.search(&self.tasks) {
            Search::Found(choice) => choice,
            Search::Again => return Pick::Again,
            Search::Nothing => return Pick::Nothing,
        };
        let (key, lane) = (choice.task, choice.lane);
        if self.set_aside(core, key) || self.move_to_own_account(core, key) {
            return Pick::Again;
        }
        if !self.flush.wants(&mut self.tasks[key].errand) {
            self.queues.set_aside(&mut self.tasks, &choice);
            return Pick::Again;
        }
        let slot = &self.tasks[key];
        let was_held = matches!(self.queues.position(slot), Position::Held(_));
        let site = self.next_site(slot);
        let case = self.case(slot, site, now, self.budget.grant(was_held));
        let (fits, room) = (case.judge() == Verdict::Go, case.deadline - now);
        if slot.slice.is_spent() {
            // It sits out a round, to pay for a long step. Rounds that those ahead of it miss too,
            // because they are held, would pay for nothing.
            if !fits && !was_held && self.overdue.watched(lane).is_some() {
                self.queues.hold(&mut self.tasks, &choice, (site, case.expected.bare), room);
            } else {
                self.unqueue(key);
                self.enqueue(core, key, Entry::Last);
            }
            return Pick::Again;
        }
        if !fits {
            self.overdue.passed_over(lane, key, slot.last_frame(), room);
            self.note_held(core, key, site, case.expected);
            self.queues.hold(&mut self.tasks, &choice, (site, case.expected.bare), room);
            return Pick::Again;
        }
        let wasted = self.budget.wasted().filter(|_| was_held);
        let trial = trial(&case, self.watched_room(lane, key), wasted).map(|trial| (site, trial));
        let occasion = if self.flush.is_running() { Occasion::Flush } else { Occasion::Ordinary };
        let (ground, allowance) = (choice.ground, choice.allowance);
        Pick::Turn(Leave {
            key,
            lane: Some(lane),
            ground,
            occasion,
            grant: case.grant,
            allowance,
            trial,
        })
    }

    fn watched_room(&self, lane: Lane, key: TaskKey) -> Option<Nanos> {
        self.overdue.watched(lane).filter(|&(task, _)| task == key).map(|(_, room)| room)
    }

    /// Tells the reports of a step that does not fit.
    fn note_held(&mut self, core: &Core, key: TaskKey, site: SiteKey, expected: Expected) {
        self.sites[site].count_held();
        let slot = &self.tasks[key];
        // Stopping before the deadline is what a grinder does in every frame, and no news.
        let is_stuck = slot.last_frame() != core.frame() as u32 || slot.polls() == 0;
        if is_stuck || expected.bare > self.budget.scale() {
            self.tally.note_held(slot.name(), &self.sites[site], expected.bare);
        }
    }

    /// The next of this frame's `Critical` turns.
    pub(crate) fn pick_critical(&mut self, core: &Core) -> Pick {
        let Some(task) = self.criticals.pop() else { return Pick::Nothing };
        let Some(key) = self.find_live(task) else { return Pick::Again };
        let slot = &mut self.tasks[key];
        slot.unlist();
        match self.queues.position(slot).lane().filter(|_| slot.priority() == Priority::Critical) {
            Some(lane) if !self.set_aside(core, key) => {
                let leave = Leave::forced(key, Some(lane), Occasion::Critical, Grant::Deadline);
                Pick::Turn(Leave { ground: self.ground_of(key, lane), ..leave })
            }
            _ => Pick::Again,
        }
    }

    /// A forced turn of the task that was next anyway is charged as one in the usual order.
    fn ground_of(&mut self, key: TaskKey, lane: Lane) -> Ground {
        let is_next =
            self.queues.has_accounts() && self.queues.first_in(&self.tasks, lane) == Some(key);
        if is_next { Ground::Order } else { Ground::Forced }
    }

    /// Counts this frame for each lane that has work, and drops watches on tasks that have left.
    /// Says whether any has work.
    pub(crate) fn count_waits(&mut self) -> bool {
        let occupied = self.queues.occupied();
        self.overdue.end_idle_waits(occupied);
        for lane in occupied.iter() {
            self.overdue.count_frame(lane);
            let Some((key, _)) = self.overdue.watched(lane) else { continue };
            let slot =
                self.tasks.get(key).filter(|slot| self.queues.position(slot).lane() == Some(lane));
            if slot.is_none_or(|slot| self.queues.left_under_caps(slot.seat().account()).is_none())
            {
                self.overdue.unwatch(lane);
            }
        }
        !occupied.is_empty()
    }

    /// One step for the task that has waited longest in an overdue lane, whatever the time.
    pub(crate) fn pick_overdue(&mut self, core: &Core, lane: Lane) -> Pick {
        let waited = |key| (core.frame() as u32).wrapping_sub(self.tasks[key].last_frame());
        let watched = self.overdue.watched(lane).map(|(key, _)| (key, waited(key)));
        // `Critical` tasks have just had their turns, and gone behind any others.
        let eligible = |slot: &Slot| slot.priority() != Priority::Critical;
        let [first, second] = self.queues.longest_waiting(&self.tasks, lane, watched, eligible);
        let Some((key, _)) = first else {
            self.overdue.reset(lane);
            return Pick::Nothing;
        };
        if self.set_aside(core, key) || self.move_to_own_account(core, key) {
            if self.watched_room(lane, key).is_some() {
                self.overdue.unwatch(lane);
            }
            return Pick::Again;
        }
        self.queues.rotate(&self.tasks[key], lane);
        self.overdue.carry(lane, second.map_or(0, |(_, frames)| frames));
        let site = self.next_site(&self.tasks[key]);
        let trial = self.watched_room(lane, key).map(|room| (site, Trial { room, excused: true }));
        let leave = Leave::forced(key, Some(lane), Occasion::Overdue, Grant::Deadline);
        Pick::Turn(Leave { allowance: 0, trial, ground: self.ground_of(key, lane), ..leave })
    }

    #[inline(always)]
    pub(crate) fn has_cleanup(&self) -> bool {
        self.cleanup.len() | self.groups.sweeps() != 0
    }

    /// The next piece of clean-up, if it may start with `grant`. With `politely`, only if it also
    /// leaves other work its half of the tick.
    pub(crate) fn pick_cleanup(
        &mut self,
        core: &Core,
        now: Nanos,
        grant: Grant,
        politely: bool,
    ) -> Pick {
        let front = self.cleanup.front(self.groups.sweeps() > 0);
        let doomed = front.filter(|&key| self.tasks[key].life() == Life::Cancelled);
        let case = doomed.map(|key| {
            let slot = &self.tasks[key];
            self.case(slot, slot.origin().on_drop(), now, grant)
        });
        if politely && !self.budget.may_clean(case.map_or(0, |case| case.expected.padded)) {
            return Pick::Nothing;
        }
        match (front, case) {
            (Some(key), Some(case)) if case.judge() == Verdict::Go => self.pick_to_drop(key),
            (Some(_), Some(_)) => Pick::Nothing,
            // It replaces a task that is gone now.
            (Some(key), None) => {
                self.unqueue(key);
                self.enqueue_ready(core, key);
                Pick::Again
            }
            (None, _) if self.sweep(core) => Pick::Again,
            (None, _) => Pick::Nothing,
        }
    }

    /// The turn that drops a cancelled task.
    pub(crate) fn pick_to_drop(&self, key: TaskKey) -> Pick {
        Pick::Turn(Leave::forced(key, None, Occasion::Drop, Grant::Nothing))
    }

    pub(crate) fn has_refused_branch(&self, task: TaskRef) -> bool {
        self.find_live(task).is_some_and(|key| !self.tasks[key].refused.is_empty())
    }

    /// A turn in a phase for a task that waits for it `at` a line, if the step there may start with
    /// `grant`. `room` is the time in which it did not fit in the last run.
    pub(crate) fn pick_in_phase(
        &mut self,
        core: &Core,
        (key, at, room): (TaskKey, Line, Option<Nanos>),
        now: Nanos,
        grant: Grant,
    ) -> Result<Leave, Verdict> {
        let slot = &self.tasks[key];
        let (site, standing) = (self.sites.awaited(slot.origin(), at), self.groups.standing(slot));
        let case = Case { standing, ..self.case(slot, site, now, grant) };
        match case.judge() {
            Verdict::Go => {}
            Verdict::DoesNotFit => {
                self.note_held(core, key, site, case.expected);
                return Err(Verdict::DoesNotFit);
            }
            verdict => return Err(verdict),
        }
        // Every wait of a `Critical` task goes on. Others have the grant for one step only.
        let is_critical = slot.priority() == Priority::Critical;
        let occasion = Occasion::Phase(if is_critical { Grant::Deadline } else { Grant::Slice });
        let allowance = if grant == Grant::Deadline && !is_critical { 0 } else { NEVER };
        let wasted = room.filter(|&room| room >= self.budget.length() / 4);
        let trial = trial(&case, room, wasted).map(|trial| (site, trial));
        Ok(Leave { allowance, trial, ..Leave::forced(key, None, occasion, grant) })
    }
}

/// Whether a step that is about to start tests its estimate. It does if it did not fit in some `room`
/// and needs its grant even now, or if holding it back `wasted` much of a tick.
fn trial(case: &Case, room: Option<Nanos>, wasted: Option<Nanos>) -> Option<Trial> {
    let excused = Case { grant: Grant::Margin, ..*case }.judge() != Verdict::Go;
    room.filter(|_| excused).or(wasted).map(|room| Trial { room, excused })
}
