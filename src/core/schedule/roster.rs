//! Those who wait for one phase on one executor, in the order in which runs serve them.

use std::cell::RefCell;
use std::mem::take;
use std::task::Waker;

use crate::base::collections::{Arena, Key, Links, List, linked};
use crate::base::{Line, Nanos, PerPriority, Priority};
use crate::core::tasks::followers::{Follow, News};
use crate::core::tasks::slot::TaskRef;

pub(crate) type EntryKey = Key<Entry>;

/// Which list an entry was last put in. Whole lists move to `due` without a visit to their entries,
/// so this is true only while the number is the current one.
#[derive(Clone, Copy, PartialEq)]
enum Filed {
    /// In `missed`, `due` or `yielded`.
    Owed,
    /// In `later`, during or after this run.
    Later(u64),
    /// In `aside`, after so many pauses had ended.
    Aside(u64),
}

pub(crate) struct Entry {
    links: Links<Entry>,
    task: TaskRef,
    priority: Priority,
    filed: Filed,
    at: Line,
    /// The runs that had begun when it was first polled.
    since: u64,
    /// What was left of the run in which it did not fit, if there was one.
    room: Option<Nanos>,
    /// Its task has had a turn in which it did not fit, and none since that was given for its sake.
    refused: bool,
    /// It may lie behind a wrapper that was refused, and has had no forced turn since.
    hidden: bool,
    /// `None` where the task's own waker would do, or once it has been woken.
    waker: Option<Waker>,
}

linked!(Entry, (), links);

/// The list for an entry that is `Owed`.
#[derive(Clone, Copy)]
enum Owing {
    Missed,
    Due,
    Yielded,
}

/// The waiters of one priority. A run begins by putting them all in `due`, in this order.
#[derive(Default)]
struct Queue {
    /// They did not fit in this run.
    missed: List<Entry>,
    /// This run has not come to them.
    due: List<Entry>,
    /// They did not fit in a turn that their task had in this run for another wait's sake, or in a
    /// forced one. Ahead of `due`, a task with two waits could take the only turn of every run.
    yielded: List<Entry>,
    /// They wait for the next run.
    later: List<Entry>,
    /// Their tasks are paused or gone. They stay here until some pause has ended.
    aside: List<Entry>,
    /// The first of this run, and the runs for which the first has not been served.
    first: Option<EntryKey>,
    runs_waited: u32,
}

#[derive(Default)]
struct Waiters {
    entries: Arena<Entry>,
    queues: PerPriority<Queue>,
    runs: u64,
    resumes: u64,
    is_running: bool,
    /// The waiter for which the latest turn was given.
    called: Option<EntryKey>,
    /// The refused waiter for which the latest turn was given, until it is polled. Its siblings stand
    /// back meanwhile, or those that a combinator polls first would take the time in every run.
    leader: Option<EntryKey>,
    /// How many entries are `Owed`, `Later` and `Aside`.
    counts: [usize; 3],
    /// Where the search for an overdue priority starts.
    rotation: usize,
}

/// The next waiter of a run. It has to be served, missed or set aside.
pub(crate) struct Call {
    pub(crate) entry: EntryKey,
    pub(crate) task: TaskRef,
    pub(crate) at: Line,
    pub(crate) room: Option<Nanos>,
}

impl Waiters {
    fn filed(&self, key: EntryKey) -> Filed {
        match self.entries[key].filed {
            Filed::Later(run) if run != self.runs => Filed::Owed,
            Filed::Aside(resumes) if resumes != self.resumes => Filed::Owed,
            filed => filed,
        }
    }

    fn count(&mut self, filed: Filed) -> &mut usize {
        &mut self.counts[match filed {
            Filed::Owed => 0,
            Filed::Later(_) => 1,
            Filed::Aside(_) => 2,
        }]
    }

    fn unfile(&mut self, key: EntryKey) {
        *self.count(self.filed(key)) -= 1;
        let Queue { missed, due, yielded, later, aside, .. } =
            &mut self.queues[self.entries[key].priority];
        List::remove_from_any([due, later, missed, yielded, aside], &mut self.entries, key);
    }

    fn file(&mut self, key: EntryKey, filed: Filed, owing: Owing) {
        *self.count(filed) += 1;
        self.entries[key].filed = filed;
        let queue = &mut self.queues[self.entries[key].priority];
        let list = match (filed, owing) {
            (Filed::Owed, Owing::Missed) => &mut queue.missed,
            (Filed::Owed, Owing::Due) => &mut queue.due,
            (Filed::Owed, Owing::Yielded) => &mut queue.yielded,
            (Filed::Later(_), _) => &mut queue.later,
            (Filed::Aside(_), _) => &mut queue.aside,
        };
        list.push_back(&mut self.entries, key);
    }

    fn refile(&mut self, key: EntryKey, filed: Filed) {
        self.unfile(key);
        self.file(key, filed, Owing::Due);
    }

    /// For an entry that this run leaves over. It keeps the front, or else `yields` to those that
    /// the run has not come to.
    fn leave_over(&mut self, key: EntryKey, yields: bool) {
        self.unfile(key);
        self.file(key, Filed::Owed, if yields { Owing::Yielded } else { Owing::Missed });
    }

    fn set_priority(&mut self, key: EntryKey, priority: Priority, filed: Filed) {
        self.unfile(key);
        self.entries[key].priority = priority;
        self.file(key, filed, Owing::Due);
    }

    fn set_aside(&mut self, key: EntryKey) -> Option<Waker> {
        self.refile(key, Filed::Aside(self.resumes));
        let queue = &mut self.queues[self.entries[key].priority];
        if queue.first == Some(key) {
            queue.first = queue.due.front();
        }
        self.entries[key].waker.take()
    }
}

#[derive(Default)]
pub(crate) struct Roster(RefCell<Waiters>);

/// Ends a run when it is dropped, even by a panic of the failure hook.
pub(crate) struct Run<'a>(&'a Roster);

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.0.0.borrow_mut().is_running = false;
    }
}

/// The executor's side.
impl Roster {
    /// `resumes` counts the pauses that have ended.
    pub(crate) fn begin_run(&self, resumes: u64) -> Run<'_> {
        let waiters = &mut *self.0.borrow_mut();
        let has_resumed = std::mem::replace(&mut waiters.resumes, resumes) != resumes;
        for priority in Priority::ALL {
            let (entries, queue) = (&mut waiters.entries, &mut waiters.queues[priority]);
            queue.due.prepend(entries, &mut queue.missed);
            queue.due.append(entries, &mut queue.yielded);
            queue.due.append(entries, &mut queue.later);
            if has_resumed {
                queue.due.append(entries, &mut queue.aside);
            }
            queue.first = queue.due.front();
            queue.runs_waited = queue.first.map_or(0, |_| queue.runs_waited.saturating_add(1));
        }
        let [owed, later, aside] = waiters.counts;
        waiters.counts =
            if has_resumed { [owed + later + aside, 0, 0] } else { [owed + later, 0, aside] };
        (waiters.runs, waiters.is_running) = (waiters.runs + 1, true);
        Run(self)
    }

    /// The next priority, in rotation, whose first waiter has gone without for `runs` runs.
    pub(crate) fn overdue(&self, runs: u32) -> Option<Priority> {
        let waiters = &mut *self.0.borrow_mut();
        let mut priorities = Priority::ALL.into_iter().cycle().skip(waiters.rotation).take(4);
        let priority = priorities.find(|&priority| {
            let queue = &waiters.queues[priority];
            queue.runs_waited > runs && !queue.due.is_empty()
        })?;
        waiters.rotation = usize::from(priority.rank()) + 1;
        Some(priority)
    }

    pub(crate) fn best_priority(&self) -> Option<Priority> {
        let waiters = self.0.borrow();
        Priority::ALL.into_iter().find(|&priority| !waiters.queues[priority].due.is_empty())
    }

    pub(crate) fn next(&self, priority: Priority) -> Option<Call> {
        let waiters = self.0.borrow();
        let entry = waiters.queues[priority].due.front()?;
        let Entry { task, at, room, .. } = waiters.entries[entry];
        Some(Call { entry, task, at, room })
    }

    /// For a waiter whose task is about to have a turn. A `forced` turn ends its priority's wait
    /// even if the task no longer polls it.
    pub(crate) fn serve(&self, call: &Call, forced: bool) {
        let waiters = &mut *self.0.borrow_mut();
        let entry = &mut waiters.entries[call.entry];
        let leads = take(&mut entry.refused) | (forced && take(&mut entry.hidden));
        (waiters.called, waiters.leader) = (Some(call.entry), leads.then_some(call.entry));
        if forced {
            waiters.queues[waiters.entries[call.entry].priority].runs_waited = 0;
        }
    }

    /// For a waiter whose turn has ended with a branch refused. If it is still there, it may lie
    /// behind a wrapper that checks the budget, so it counts as missed, and leads. One that has
    /// just led without being polled does not lead again at once, or its siblings would starve.
    /// Until it has had a `forced` turn, it also stays ahead of the siblings that this turn refused.
    pub(crate) fn suspect_refusal(&self, call: &Call, forced: bool) {
        let waiters = &mut *self.0.borrow_mut();
        let has_led = waiters.leader == Some(call.entry);
        let runs = waiters.runs;
        if waiters.entries.get(call.entry).is_none_or(|entry| entry.since >= runs) {
            return;
        }
        let entry = &mut waiters.entries[call.entry];
        (entry.refused, entry.hidden) = (entry.refused || !has_led, true);
        if waiters.filed(call.entry) == Filed::Later(runs) {
            waiters.leave_over(call.entry, forced);
        }
    }

    /// Puts a waiter that does not fit in `room` ahead of the others for the next run.
    pub(crate) fn miss(&self, key: EntryKey, room: Nanos) {
        let mut waiters = self.0.borrow_mut();
        waiters.leave_over(key, false);
        waiters.entries[key].room = waiters.entries[key].room.max(Some(room));
    }

    /// For a waiter whose task is paused or cancelled. Returns its waker, to be woken.
    pub(crate) fn set_aside(&self, key: EntryKey) -> Option<Waker> {
        self.0.borrow_mut().set_aside(key)
    }

    /// The waiters that the latest run owed a turn, and did not serve.
    pub(crate) fn left_over(&self) -> usize {
        self.0.borrow().counts[0]
    }
}

/// A wait's side.
impl Roster {
    pub(crate) fn add(&self, task: TaskRef, priority: Priority, at: Line) -> EntryKey {
        let waiters = &mut *self.0.borrow_mut();
        let (links, since, filed) = (Links::default(), waiters.runs, Filed::Later(waiters.runs));
        let key = waiters.entries.insert(Entry {
            links,
            task,
            priority,
            filed,
            at,
            since,
            room: None,
            refused: false,
            hidden: false,
            waker: None,
        });
        waiters.file(key, filed, Owing::Due);
        key
    }

    /// Gives an entry to another task.
    pub(crate) fn transfer(&self, key: EntryKey, task: TaskRef, priority: Priority) {
        let waiters = &mut *self.0.borrow_mut();
        waiters.entries[key].task = task;
        match waiters.filed(key) {
            Filed::Aside(_) => waiters.set_priority(key, priority, Filed::Later(waiters.runs)),
            _ if waiters.entries[key].priority == priority => {}
            filed => waiters.set_priority(key, priority, filed),
        }
    }

    /// The runs since the entry was added, if one of them is running now.
    pub(crate) fn runs_for(&self, key: EntryKey) -> Option<u64> {
        let waiters = self.0.borrow();
        Some(waiters.runs - waiters.entries[key].since)
            .filter(|&runs| runs > 0 && waiters.is_running)
    }

    /// Whether an entry that is being polled in a run has to leave that run to a sibling.
    pub(crate) fn stands_back(&self, key: EntryKey) -> bool {
        let mut waiters = self.0.borrow_mut();
        waiters.leader.take_if(|leader| *leader == key);
        waiters.leader.is_some()
    }

    /// For an entry that the gate has turned away.
    pub(crate) fn refuse(&self, key: EntryKey) {
        let waiters = &mut *self.0.borrow_mut();
        waiters.leave_over(key, waiters.called != Some(key));
        let entry = &mut waiters.entries[key];
        (entry.room, entry.refused) = (entry.room.or(Some(0)), true);
    }

    pub(crate) fn passed(&self, key: EntryKey) {
        let waiters = &mut *self.0.borrow_mut();
        let queue = &mut waiters.queues[waiters.entries[key].priority];
        if queue.first == Some(key) {
            (queue.first, queue.runs_waited) = (None, 0);
        }
    }

    /// Returns the waker that it replaces, to be dropped.
    pub(crate) fn set_waker(&self, key: EntryKey, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut self.0.borrow_mut().entries[key].waker, waker)
    }

    /// Returns the entry's waker, to be dropped.
    pub(crate) fn remove(&self, key: EntryKey) -> Option<Waker> {
        let mut waiters = self.0.borrow_mut();
        waiters.leader.take_if(|leader| *leader == key);
        waiters.unfile(key);
        waiters.entries.remove(key).waker
    }
}

impl Follow for Roster {
    fn hear(&self, entry: Key<()>, news: News, wakers: &mut Vec<Waker>) {
        let (waiters, key) = (&mut *self.0.borrow_mut(), entry.cast());
        match news {
            News::Priority(priority) => waiters.set_priority(key, priority, waiters.filed(key)),
            // A task has one turn in a run, which is for all its waits.
            News::PhaseTurn if waiters.is_running && waiters.filed(key) == Filed::Owed => {
                waiters.refile(key, Filed::Later(waiters.runs));
                wakers.extend(waiters.entries[key].waker.take());
            }
            News::Ended => wakers.extend(waiters.set_aside(key)),
            News::PhaseTurn | News::Parked => {}
        }
    }
}
