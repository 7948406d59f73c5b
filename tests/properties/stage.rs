//! The real handles. Each change is made to them and to the model alike.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use framewise::{Broadcast, Executor, Group, Join, Phase, Semaphore, Spawner};
use futures::future::{LocalBoxFuture, WeakShared};

use crate::model::{GroupModel, Ready, model, require};
use crate::probes::{HeldTask, spawn_job, spawn_task};
use crate::program::{Act, JobSpec, PERMITS, PHASES, SHARED_SLOTS, SIGNALS, TaskSpec};

/// Deeper groups at half speed would make game time inexact.
const MAX_DEPTH: usize = 5;

/// A `Shared` future, by the model's number.
type SharedSlot = Option<(usize, WeakShared<LocalBoxFuture<'static, ()>>)>;

pub struct Stage {
    root: Spawner,
    /// By the model's numbers. A spawner outlives its group, to spawn into a dropped one.
    groups: RefCell<Vec<(Spawner, Option<Group>)>>,
    tasks: RefCell<Vec<Option<HeldTask>>>,
    pub wakers: RefCell<BTreeMap<usize, Waker>>,
    listeners: RefCell<[Vec<Waker>; SIGNALS]>,
    /// Dropped when the signals are opened.
    broadcasts: RefCell<Option<[Broadcast<u64>; SIGNALS]>>,
    pub phases: [Phase; PHASES],
    pub semaphores: [Semaphore; PERMITS.len()],
    pub shared: RefCell<[SharedSlot; SHARED_SLOTS]>,
}

fn pick(index: usize, count: usize) -> Option<usize> {
    index.checked_rem(count).map(|back| count - 1 - back)
}

impl Stage {
    pub fn new(executor: &Executor) -> Rc<Self> {
        Rc::new(Self {
            root: executor.spawner(),
            groups: RefCell::default(),
            tasks: RefCell::default(),
            wakers: RefCell::default(),
            listeners: RefCell::default(),
            broadcasts: RefCell::new(Some(Default::default())),
            phases: Default::default(),
            semaphores: PERMITS.map(Semaphore::new),
            shared: RefCell::default(),
        })
    }

    /// The broadcast of a signal. Once those are open, it is one with no other handle.
    pub fn broadcast(&self, signal: usize) -> Broadcast<u64> {
        self.broadcasts.borrow().as_ref().map_or_else(Broadcast::new, |all| all[signal].clone())
    }

    fn pick_group(&self, index: usize) -> Option<usize> {
        pick(index, self.groups.borrow().len())
    }

    /// A group that anybody may add to.
    pub fn open_group(&self, index: Option<usize>) -> Option<usize> {
        self.pick_group(index?).filter(|&group| model(|m| !m.groups[group].private))
    }

    pub fn spawner(&self, group: Option<usize>) -> Spawner {
        group.map_or_else(|| self.root.clone(), |group| self.groups.borrow()[group].0.clone())
    }

    pub fn spawn(self: &Rc<Self>, spec: &TaskSpec) {
        let task = spawn_task(self, spec, self.open_group(spec.group), None);
        self.tasks.borrow_mut().push(Some(task));
    }

    pub fn replace(self: &Rc<Self>, index: usize, spec: &TaskSpec) {
        let task = spawn_task(self, spec, self.open_group(spec.group), self.take_task(index));
        self.tasks.borrow_mut().push(Some(task));
    }

    pub fn new_group(&self, parent: Option<usize>) -> usize {
        let parent = parent.filter(|_| model(|m| m.lineage(parent).count()) < MAX_DEPTH);
        let (time, real_time) =
            model(|m| (m.time_in(parent), parent.is_some_and(|parent| m.groups[parent].real_time)));
        let expected = GroupModel { parent, time, real_time, ..GroupModel::default() };
        self.add_group(self.spawner(parent).group(), expected)
    }

    pub fn new_real_time_group(&self, executor: &Executor) {
        let time = model(|m| m.real_time.map_or(Duration::ZERO, |(_, time)| time));
        let expected = GroupModel { time, real_time: true, ..GroupModel::default() };
        self.add_group(executor.real_time_group(), expected);
    }

    fn add_group(&self, group: Group, expected: GroupModel) -> usize {
        self.groups.borrow_mut().push((group.spawner(), Some(group)));
        model(|m| {
            m.groups.push(GroupModel { scale: 1.0, max_share: 1.0, ..expected });
            m.groups.len() - 1
        })
    }

    pub fn join(&self, group: usize) -> Option<Join> {
        self.groups.borrow()[group].1.as_ref().map(Group::join)
    }

    pub fn drop_group(&self, group: usize) {
        let handle = self.groups.borrow_mut()[group].1.take();
        drop(handle);
        model(|m| m.groups[group].dropped = true);
        cancel_members(group);
    }

    fn with_group(&self, index: usize, change: impl FnOnce(usize, &Group)) {
        if let Some(id) = self.pick_group(index)
            && let Some(group) = &self.groups.borrow()[id].1
        {
            change(id, group);
        }
    }

    fn take_task(&self, index: usize) -> Option<HeldTask> {
        let mut tasks = self.tasks.borrow_mut();
        pick(index, tasks.len()).and_then(|index| tasks[index].take())
    }

    fn with_task(&self, index: usize, change: impl FnOnce(&HeldTask)) {
        let tasks = self.tasks.borrow();
        if let Some(task) = pick(index, tasks.len()).and_then(|index| tasks[index].as_ref()) {
            change(task);
        }
    }

    fn detach_job(&self, spec: &JobSpec, yields: Option<u8>) {
        drop(spawn_job(&self.root, &JobSpec { must_finish: true, ..spec.clone() }, yields));
    }

    pub fn act(&self, act: &Act) {
        match *act {
            Act::Cancel(index) => drop(self.take_task(index)),
            Act::Detach(index) => self.take_task(index).into_iter().for_each(HeldTask::detach),
            Act::CancelInPlace(index) => self.with_task(index, HeldTask::cancel),
            Act::SetPriority(index, to) => self.with_task(index, |task| task.set_priority(to)),
            Act::WakeSpuriously(index) => {
                let wakers = self.wakers.borrow();
                let waker = pick(index, wakers.len()).and_then(|i| wakers.values().nth(i));
                waker.into_iter().for_each(Waker::wake_by_ref);
            }
            Act::Signal(signal) => {
                model(|m| m.signals[signal] += 1);
                if let Some(broadcasts) = &*self.broadcasts.borrow() {
                    model(|m| m.last_emitted[signal] += 1);
                    broadcasts[signal].emit(model(|m| m.last_emitted[signal]));
                }
                let listeners = std::mem::take(&mut self.listeners.borrow_mut()[signal]);
                listeners.into_iter().for_each(Waker::wake);
            }
            Act::DetachJob(ref spec) => self.detach_job(spec, None),
            Act::DetachSlicedJob(ref spec, yields) => self.detach_job(spec, Some(yields)),
            Act::NewGroup { parent } => {
                self.new_group(self.open_group(parent));
            }
            Act::CancelGroup(index) => self.with_group(index, |id, group| {
                group.cancel();
                cancel_members(id);
            }),
            Act::DropGroup(index) => {
                self.pick_group(index).into_iter().for_each(|group| self.drop_group(group));
            }
            Act::Pause(index) => self.with_group(index, |id, group| set_paused(id, group, true)),
            Act::Resume(index) => self.with_group(index, |id, group| set_paused(id, group, false)),
            Act::Scale(index, scale) => self.with_group(index, |id, group| {
                group.set_time_scale(scale);
                model(|m| m.groups[id].scale = scale);
            }),
            Act::MinShare(index, share) => self.with_group(index, |id, group| {
                group.set_min_share(share);
                model(|m| (m.groups[id].min_share, m.groups[id].has_had_a_share) = (share, true));
                disturb_members(id);
            }),
            Act::MaxShare(index, share) => self.with_group(index, |id, group| {
                group.set_max_share(share);
                model(|m| (m.groups[id].max_share, m.groups[id].has_had_a_share) = (share, true));
                disturb_members(id);
            }),
        }
    }

    /// A future of some other crate's, which knows only wakers.
    pub fn poll_signal(&self, task: usize, ready: Ready, cx: &Context<'_>) -> Poll<()> {
        match ready {
            Ready::Signalled(signal, _) if !model(|m| m.is_ready(task, ready)) => {
                self.listeners.borrow_mut()[signal].push(cx.waker().clone());
                Poll::Pending
            }
            _ => Poll::Ready(()),
        }
    }

    /// Undoes whatever keeps a task from finishing. Tasks may do it again, but not for ever.
    pub fn clear_the_way(&self) {
        let count = self.groups.borrow().len();
        for index in 0..count {
            self.act(&Act::Resume(index));
            if model(|m| m.groups[count - 1 - index].scale < 1.0) {
                self.act(&Act::Scale(index, 1.0));
            }
            if model(|m| m.groups[count - 1 - index].max_share < 1.0) {
                self.act(&Act::MaxShare(index, 1.0));
            }
        }
        if !model(|m| std::mem::replace(&mut m.signals_open, true)) {
            (0..SIGNALS).for_each(|signal| self.act(&Act::Signal(signal)));
            self.broadcasts.take();
        }
    }

    pub fn check_group_sizes(&self) {
        for (id, (_, group)) in self.groups.borrow().iter().enumerate() {
            let Some(len) = group.as_ref().map(Group::len) else { continue };
            model(|m| {
                require!(m, len == m.len_of(id), "group {id} counts {len} tasks");
            });
        }
    }

    pub fn check_permits(&self) {
        for (id, semaphore) in self.semaphores.iter().enumerate() {
            let available = semaphore.available();
            model(|m| {
                let free = PERMITS[id] - m.permits_held[id];
                // A permit may be on its way to each waiter.
                let waiters =
                    m.waits.values().filter(|wait| wait.ready == Ready::Permit(id)).count();
                let right = (free.saturating_sub(waiters)..=free).contains(&available);
                require!(m, right, "semaphore {id} has {available} permits, and {free} are free");
            });
        }
    }

    /// Checks the result of every handle that is left.
    pub fn check_results(&self) {
        self.tasks.take().into_iter().flatten().for_each(HeldTask::check_result);
    }
}

pub fn micros(micros: u64) -> Duration {
    if micros == u64::MAX { Duration::MAX } else { Duration::from_micros(micros) }
}

fn cancel_members(group: usize) {
    model(|m| m.members(group).into_iter().for_each(|task| m.cancel(task)));
}

fn disturb_members(group: usize) {
    model(|m| {
        let stamp = m.stamp();
        m.members(group).into_iter().for_each(|task| m.tasks[task].disturbed = stamp);
    });
}

fn set_paused(id: usize, group: &Group, paused: bool) {
    if paused {
        group.pause()
    } else {
        group.resume()
    }
    if model(|m| std::mem::replace(&mut m.groups[id].paused, paused)) != paused {
        disturb_members(id);
    }
}
