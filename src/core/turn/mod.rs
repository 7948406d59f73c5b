//! Beginning and ending any turn. `plain` has the short way for the commonest ones.

pub(crate) mod arrivals;
mod decide;
pub(crate) mod gate;
pub(crate) mod measure;
pub(crate) mod passage;
mod plain;
pub(crate) mod record;
pub(crate) mod refusals;

use std::cell::RefMut;
use std::rc::Rc;
use std::task::Waker;

use super::{Core, State};
use crate::base::{Line, NEVER, Nanos};
use crate::core::schedule::errands::Errand;
use crate::core::schedule::pick::Leave;
use crate::core::schedule::ready::Entry;
use crate::core::tasks::cell::{TaskCell, Turned};
use crate::core::tasks::followers::News;
use crate::core::tasks::slot::{Life, Slot, TaskKey};
use crate::core::turn::gate::wake;
use crate::core::turn::passage::{Occasion, Opening, Passage};
use crate::core::turn::record::Wish;
use crate::policy::{Grant, Ground, Lane, Position, Reason, Seated, SiteKey, Trial};

/// The terms on which the running turn began.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    pub(crate) start: Nanos,
    /// Where it began, unless that is the yield at which the task's slot says that it goes on.
    pub(crate) elsewhere: Option<SiteKey>,
    pub(crate) lane: Option<Lane>,
    pub(crate) grant: Grant,
    /// It counts only while the passage is open.
    ground: Ground,
}

impl Default for Running {
    fn default() -> Self {
        Self { start: 0, elsewhere: None, lane: None, grant: Grant::Nothing, ground: Ground::Order }
    }
}

impl Running {
    /// Where the turn began, and whether that is an await.
    #[inline(always)]
    pub(crate) fn site(&self, slot: &Slot) -> (SiteKey, bool) {
        match self.elsewhere {
            Some(site) => (site, false),
            None => (slot.next().expect("the task had yielded"), true),
        }
    }
}

/// A turn that has begun, and whose cell is to be polled once the state is no longer borrowed.
pub(crate) struct Begun {
    pub(crate) key: TaskKey,
    pub(crate) cell: TaskCell,
}

impl State {
    /// Begins any turn. What is put in `wakers` has to be woken before the task is polled.
    pub(crate) fn begin_turn(
        &mut self,
        core: &Core,
        leave: Leave,
        now: Nanos,
        wakers: &mut Vec<Waker>,
    ) -> Begun {
        let Leave { key, lane, ground, occasion, grant, allowance, trial } = leave;
        let in_phase = matches!(occasion, Occasion::Phase(_));
        // Other work that is ready keeps its place through a turn in a phase.
        if !in_phase || self.queues.position(&self.tasks[key]).lane().is_none() {
            self.unqueue(key);
        }
        let slot = &mut self.tasks[key];
        let site = match occasion {
            Occasion::Drop => (slot.origin().on_drop(), false),
            Occasion::Phase(_) => (slot.origin().on_wake(), false),
            _ => slot.resumes_at(),
        };
        if in_phase {
            if slot.seat().is_out() {
                slot.slice.reset();
                let account = self.groups.marks(slot.group()).account();
                slot.seat_mut().assign(account);
            }
            self.followers.tell(slot, News::PhaseTurn, wakers);
        }
        if occasion == Occasion::Flush {
            self.flush.spend(slot.errand);
            // Results do not wait for their place in a flush.
            self.refusals.dismiss(slot, true, wakers);
        }
        if occasion != Occasion::Drop {
            wakers.extend(self.refusals.call_head(slot));
        }
        let head = slot.refused.front();
        self.running =
            Running { start: now, elsewhere: (!site.1).then_some(site.0), lane, grant, ground };
        core.turn.begin(key, slot.waiting_at(), site.1);
        let cell = slot.begin_turn();
        let is_usual = (occasion, ground, allowance) == (Occasion::Ordinary, Ground::Order, NEVER);
        if !is_usual || head.is_some() || trial.is_some() {
            self.open_passage(key, occasion, allowance, trial);
        }
        Begun { key, cell }
    }

    fn open_passage(
        &mut self,
        key: TaskKey,
        occasion: Occasion,
        allowance: Nanos,
        trial: Option<(SiteKey, Trial)>,
    ) {
        let (slot, Running { start, grant, .. }) = (&self.tasks[key], self.running);
        let site = self.running.site(slot);
        // With no deadline either, an endless slice would hold a flush up for ever.
        let end =
            slot.slice.end(start, occasion == Occasion::Flush).min(start.saturating_add(allowance));
        let head = slot.refused.front();
        // A task's first step has had the grant, even if it goes on to a wait that others began.
        let grant = if slot.polls() == 0 { Grant::Nothing } else { grant };
        self.passage =
            Some(Passage::open(Opening { occasion, grant, start, end, site, head, trial }));
    }

    /// The running turn's passage. A turn that has been plain so far no longer is.
    #[inline]
    pub(crate) fn passage(&mut self, core: &Core) -> &mut Passage {
        if self.passage.is_none() {
            self.running.ground = Ground::Order;
            self.open_passage(core.turn.key(), Occasion::Ordinary, NEVER, None);
        }
        self.passage.as_mut().expect("it has just been opened")
    }

    /// For a change to the running task, which its next await and the end of its turn must notice.
    pub(crate) fn disturb_turn(&mut self, core: &Core) {
        self.passage(core);
        core.turn.close_fast_paths();
    }
}

impl Core {
    #[inline(never)]
    pub(crate) fn end_any_turn<'a>(
        self: &'a Rc<Self>,
        mut guard: RefMut<'a, State>,
        key: TaskKey,
        turned: Turned,
        now: Nanos,
    ) -> RefMut<'a, State> {
        let state = &mut *guard;
        let (cell, is_pending) = match turned {
            Turned::Pending(cell) => (Some(cell), true),
            Turned::Ending(cell) => (Some(cell), false),
            Turned::Ended => (None, false),
        };
        let ended = cell.is_none();
        let (wish, at) = self.turn.outlook();
        let same_site = state.passage(self).site_if_at(&self.turn, at);
        state.end_step(self, key, now, !is_pending);
        let passage = state.passage.take().expect("the passage is open");
        let resumed_at = passage.slowest_line().unwrap_or(at);
        self.turn.end();
        state.book(key, &passage, (cell, resumed_at), now);
        let slot = &mut state.tasks[key];
        let next = || same_site.unwrap_or_else(|| state.sites.awaited(slot.origin(), at));
        // A refused branch goes first, so the next turn cannot begin with this await.
        let next = (wish >= Wish::Frame && slot.refused.is_empty()).then(next);
        slot.wait_at(at, next);

        if !is_pending || slot.life() != Life::Live {
            state.note_progress(key, &passage);
            if ended {
                return self.finish(guard, key);
            }
            if !is_pending {
                state.await_last_wake(self, key);
            }
            return guard;
        }
        state.requeue_after(self, key, &passage, wish);
        // Whoever polls a shared future next then finds the head, even if this task never does.
        let Some(head) = state.refusals.call_head(&state.tasks[key]) else { return guard };
        drop(guard);
        wake(head);
        self.state.borrow_mut()
    }
}

/// Where a task goes that the gate has not stopped.
#[inline(always)]
pub(crate) fn entry_after(wish: Wish, is_woken: bool) -> Option<Entry> {
    match (wish, is_woken) {
        // A task that wakes itself without waiting for anything of ours is yielding.
        (Wish::Turn, _) | (Wish::None, true) => Some(Entry::Last),
        (Wish::Event, true) => Some(Entry::Woken(Reason::Woken)),
        (Wish::Frame, true) => Some(Entry::Woken(Reason::Frame)),
        (Wish::Frame, false) => Some(Entry::NextFrame),
        (Wish::None | Wish::Event, false) => None,
    }
}

impl State {
    /// Charges a turn that was not plain to everything that pays for it.
    fn book(
        &mut self,
        key: TaskKey,
        passage: &Passage,
        (cell, resumed_at): (Option<TaskCell>, Line),
        now: Nanos,
    ) {
        let (slot, Running { start, lane, ground, .. }) = (&mut self.tasks[key], self.running);
        let cost = now - start;
        slot.end_turn(cell, cost);
        if slot.life() != Life::Live {
            // Its group took over its time when it ceased to be a member.
            slot.group().add_busy(cost);
        }
        // A change of priority during the turn could not reach the cell.
        slot.set_priority(slot.priority());
        // A task that kept its place through a turn in a phase would never get out of debt there.
        if !matches!(passage.occasion(), Occasion::Phase(_)) || slot.seat().is_out() {
            slot.slice.charge(cost, self.budget.length());
        }
        self.tally.book(slot, &self.sites, resumed_at, start, now);
        self.budget.touch();
        if passage.occasion() == Occasion::Drop {
            self.budget.cleaned(cost);
        } else {
            self.queues.charge(slot.seat().account(), lane, ground, cost);
        }
    }

    /// Ends the wait of the lane that the turn came from.
    fn note_progress(&mut self, key: TaskKey, passage: &Passage) {
        let Some(lane) = self.running.lane else { return };
        // These turns come however long the rest of the lane has waited, so they show nothing of it.
        let is_apart = match self.running.ground {
            Ground::Floor(account) => self.queues.has_tasks_outside(account, lane),
            _ => passage.occasion() == Occasion::Critical,
        };
        if !is_apart {
            self.overdue.served(lane, key);
        } else if self.overdue.watched(lane).is_some_and(|(task, _)| task == key) {
            self.overdue.unwatch(lane);
        }
        if passage.was_acquitted() && passage.occasion() == Occasion::Overdue {
            // It need not have waited, and neither need the next.
            self.overdue.renew(lane);
        }
    }

    /// For a task whose future has gone while another thread was waking it. That wake queues it.
    fn await_last_wake(&mut self, core: &Core, key: TaskKey) {
        if self.tasks[key].life() == Life::Live {
            self.cancel(core, key, true);
        }
        self.unqueue(key);
    }

    /// Decides where a live task goes after a turn that was not plain.
    fn requeue_after(&mut self, core: &Core, key: TaskKey, passage: &Passage, wish: Wish) {
        let (slot, occasion) = (&mut self.tasks[key], passage.occasion());
        // A head that a whole turn did not poll may never be polled again. It keeps its right to go
        // first, but no longer blocks the others.
        if let Some(head) = passage.unseen_head() {
            self.refusals.loosen(slot, head);
        }
        if !slot.seat().is_out() {
            return;
        }
        let is_stopped = passage.has_refused() || !slot.refused.is_empty();
        let progressed = !is_stopped || passage.made_progress(slot.polls() == 1);
        if progressed {
            slot.stepped_in(core.frame());
            self.note_progress(key, passage);
        }

        let slot = &mut self.tasks[key];
        if !is_stopped {
            let errand = slot.errand;
            self.flush.done(&mut slot.errand);
            let Some(entry) = entry_after(wish, slot.is_woken()) else { return };
            if matches!(entry, Entry::Woken(_)) {
                self.flush.woken(&mut slot.errand, self.flush.is_running().then_some(errand));
            }
            return self.enqueue(core, key, entry);
        }

        let is_first_turn = slot.polls() == 1;
        let beyond = passage.beyond(slot.errand != Errand::None);
        self.flush.stopped(&mut slot.errand, beyond, is_first_turn);
        // If a forced turn kept its task at the front, those behind would never be served.
        let makes_way = match occasion {
            Occasion::Critical => true,
            Occasion::Overdue => progressed && !slot.slice.is_endless(),
            _ => false,
        };
        let has_had_enough = progressed && (slot.slice.is_spent() || wish == Wish::Turn);
        match self.running.lane {
            _ if makes_way || has_had_enough => self.enqueue(core, key, Entry::Last),
            // It keeps its place. If its next step does not fit, the next pick holds it.
            Some(lane) => {
                let lane = Lane::new(slot.priority(), lane.reason());
                self.criticals.note(key, slot);
                let step = self.next_step(&self.tasks[key]);
                self.queues.put_back(&mut self.tasks, (key, lane), step);
            }
            None => self.enqueue_ready(core, key),
        }
        let slot = &self.tasks[key];
        if let Position::Ready(lane) = self.queues.position(slot)
            && !progressed
        {
            self.overdue.passed_over(lane, key, slot.last_frame(), 0);
        }
    }
}
