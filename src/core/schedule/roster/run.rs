//! The schedule's side of a roster: one run of its phase.

use std::mem::{replace, take};
use std::task::Waker;

use super::{Among, At, CRITICAL, Call, Roster, Ticket, Waiter, WaiterKey, Waiters};
use crate::base::Nanos;
use crate::core::schedule::Pick;
use crate::core::tasks::followers::FollowerKey;
use crate::core::tasks::slot::TaskRef;
use crate::policy::{Budget, Came, Choice, Grant, Ground, Lane, Position, Search, Sort, TickKind};

/// Ends a run when it is dropped, even by a panic of the failure hook.
pub(crate) struct Run<'a>(&'a Roster);

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.0.0.borrow_mut().is_running = false;
    }
}

impl Run<'_> {
    /// Queues a waiter whose pause may have ended. Says whether it is `Critical`, as the first are.
    pub(crate) fn unpark(&self) -> Option<bool> {
        let waiters = &mut *self.0.0.borrow_mut();
        let key = waiters.parked[1].front()?;
        waiters.unqueue(key);
        waiters.queue(key, false);
        Some(waiters.all[key].lane == CRITICAL)
    }

    pub(crate) fn count_waits(&self) {
        let Waiters { all, queues, .. } = &mut *self.0.0.borrow_mut();
        queues.count_waits(all);
    }

    pub(crate) fn next_overdue(&self, runs: u32) -> Option<Lane> {
        self.0.0.borrow_mut().queues.next_overdue(runs)
    }

    /// Returns how many waiters the run owed a turn, and did not serve.
    pub(crate) fn end(self, length: Nanos, elapsed: Nanos) -> usize {
        let waiters = &mut *self.0.0.borrow_mut();
        waiters.queues.end_tick(TickKind::Frame, length, elapsed);
        // Those that were put off are in no lane until the next run, but they are still waiting.
        if waiters.put_off == 0 {
            waiters.queues.end_idle_waits();
        }
        waiters.queues.len() + waiters.put_off + usize::from(!waiters.parked[1].is_empty())
    }
}

impl Roster {
    /// `resumes` counts the pauses that have ended.
    pub(in crate::core::schedule) fn begin_run(&self, resumes: u64, length: Nanos) -> Run<'_> {
        let waiters = &mut *self.0.borrow_mut();
        waiters.queues.begin_tick(&mut waiters.all, TickKind::Frame, length);
        waiters.queues.begin_frame(&mut waiters.all);
        if replace(&mut waiters.resumes, resumes) != resumes {
            let [paused, resumed] = &mut waiters.parked;
            resumed.prepend(&mut waiters.all, paused);
        }
        (waiters.runs, waiters.is_running, waiters.put_off) = (waiters.runs + 1, true, 0);
        Run(self)
    }

    pub(in crate::core::schedule) fn scale(&self) -> Nanos {
        self.0.borrow().queues.scale()
    }

    /// The next waiter, with its task and its line.
    #[inline(always)]
    pub(in crate::core::schedule) fn search(
        &self,
        among: Among,
        budget: &Budget,
        now: Nanos,
    ) -> Result<(Choice<Waiter>, TaskRef, At), Pick> {
        let waiters = &mut *self.0.borrow_mut();
        let is_plain = |it: &Choice<_>| matches!(among, Among::All) && it.lane != CRITICAL;
        let choice = match waiters.queues.plain_first().filter(is_plain) {
            Some(choice) => choice,
            None => match waiters.search(among, budget, now) {
                Search::Found(choice) => choice,
                Search::Again => return Err(Pick::Again),
                Search::Nothing => return Err(Pick::Nothing),
            },
        };
        let waiter = &waiters.all[choice.task];
        Ok((choice, waiter.task, waiter.at))
    }

    /// For a waiter whose task is paused or cancelled. Returns its waker, to be woken.
    pub(in crate::core::schedule) fn park(&self, key: WaiterKey) -> Option<Waker> {
        self.0.borrow_mut().park(key)
    }

    /// For a waiter whose step does not fit.
    pub(in crate::core::schedule) fn hold(
        &self,
        choice: &Choice<Waiter>,
        step: (Sort, Nanos),
        (budget, now): (&Budget, Nanos),
    ) {
        let Waiters { all, queues, .. } = &mut *self.0.borrow_mut();
        let room = budget.deadline().saturating_sub(now);
        queues.passed_over(all, choice.task, choice.lane, room);
        queues.hold(all, choice, step, (budget, now));
    }

    /// For a waiter whose task is about to have a turn. Says whether it is alone: it `is_sole`, and has
    /// the task's own waker. If not, it has to hear of the turn with its siblings, in their order.
    #[inline(always)]
    pub(in crate::core::schedule) fn serve(&self, choice: &Choice<Waiter>, is_sole: bool) -> bool {
        let Waiters { all, queues, call, .. } = &mut *self.0.borrow_mut();
        let (key, is_forced) = (choice.task, choice.grant == Grant::Deadline);
        if is_forced && choice.lane != CRITICAL {
            // It ends the lane's wait even if the task no longer polls it.
            queues.grant_overdue(all, choice);
            queues.progressed(key, choice.lane, Ground::Order, Came::InTurn);
        }
        let waiter = &mut all[key];
        let leads = take(&mut waiter.refused) | (is_forced && take(&mut waiter.hidden));
        let is_alone = is_sole && waiter.waker.is_none();
        *call = Some(Call { waiter: key, is_forced, is_alone, leads });
        if is_alone {
            let gap = queues.take(waiter, key, choice.lane);
            let joint = queues.push(waiter, key, choice.lane, true);
            gap.close(all);
            joint.close(all);
        }
        is_alone
    }

    /// If the turn has ended with a branch refused and its waiter is still there, that may lie inside
    /// a wrapper which checks the budget. So it counts as refused, and leads. One that has just led
    /// without being polled does not lead again at once, or its siblings would starve.
    ///
    /// Returns the follower of a place that nobody has taken over, to be removed.
    #[inline(always)]
    pub(in crate::core::schedule) fn end_turn(
        &self,
        cost: Nanos,
        has_refusals: impl FnOnce(TaskRef) -> bool,
    ) -> Option<FollowerKey> {
        let waiters = &mut *self.0.borrow_mut();
        waiters.queues.end_overdue(cost);
        if let Some(Ticket { waiter, follower }) = waiters.spent.take() {
            waiters.remove(waiter);
            return Some(follower);
        }
        let Call { waiter: key, is_forced, leads, .. } = waiters.call.take()?;
        let waiter = &mut waiters.all[key];
        if waiter.lane != CRITICAL && has_refusals(waiter.task) {
            (waiter.refused, waiter.hidden) = (waiter.refused || !leads, true);
            if matches!(waiters.queues.position(waiter), Position::NextFrame(_)) {
                waiters.leave_over(key, is_forced);
            }
        }
        None
    }
}
