//! The real handles. Each change is made to them and to the model alike.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use framewise::{Group, Join, Spawner, Task};

use crate::model::{GroupModel, Ready, model, require};
use crate::probes::{Held, spawn_job, spawn_task};
use crate::program::{Act, JobSpec, SIGNALS, TaskSpec};

/// Deeper groups at half speed would make game time inexact.
const MAX_DEPTH: usize = 5;

pub struct Stage {
    root: Spawner,
    /// By the model's numbers. A spawner outlives its group, to spawn into a dropped one.
    groups: RefCell<Vec<(Spawner, Option<Group>)>>,
    tasks: RefCell<Vec<Option<Held<Task<usize>>>>>,
    pub wakers: RefCell<BTreeMap<usize, Waker>>,
    listeners: RefCell<[Vec<Waker>; SIGNALS]>,
}

fn pick(index: usize, count: usize) -> Option<usize> {
    index.checked_rem(count).map(|back| count - 1 - back)
}

impl Stage {
    pub fn new(root: Spawner) -> Rc<Self> {
        let (groups, tasks, wakers, listeners) = Default::default();
        Rc::new(Self { root, groups, tasks, wakers, listeners })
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
        let task = spawn_task(self, spec, self.open_group(spec.group));
        self.tasks.borrow_mut().push(Some(task));
    }

    pub fn new_group(&self, parent: Option<usize>) -> usize {
        let parent = parent.filter(|_| model(|m| m.lineage(parent).count()) < MAX_DEPTH);
        let group = self.spawner(parent).group();
        self.groups.borrow_mut().push((group.spawner(), Some(group)));
        model(|m| {
            let time = m.time_in(parent);
            m.groups.push(GroupModel { parent, time, scale: 1.0, ..GroupModel::default() });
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

    fn take_task(&self, index: usize) -> Option<Held<Task<usize>>> {
        let mut tasks = self.tasks.borrow_mut();
        pick(index, tasks.len()).and_then(|index| tasks[index].take())
    }

    pub fn act(&self, act: &Act) {
        match *act {
            Act::Cancel(index) => drop(self.take_task(index)),
            Act::Detach(index) => self.take_task(index).into_iter().for_each(Held::detach),
            Act::SetPriority(index, priority) => {
                let tasks = self.tasks.borrow();
                if let Some(task) = pick(index, tasks.len()).and_then(|i| tasks[i].as_ref()) {
                    task.set_priority(priority);
                }
            }
            Act::WakeSpuriously(index) => {
                let wakers = self.wakers.borrow();
                let waker = pick(index, wakers.len()).and_then(|i| wakers.values().nth(i));
                waker.into_iter().for_each(Waker::wake_by_ref);
            }
            Act::Signal(signal) => {
                model(|m| m.signals[signal] += 1);
                let listeners = std::mem::take(&mut self.listeners.borrow_mut()[signal]);
                listeners.into_iter().for_each(Waker::wake);
            }
            Act::DetachJob(ref spec) => {
                let spec = JobSpec { must_finish: true, ..spec.clone() };
                drop(spawn_job(&self.root, &spec));
            }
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
        }
        if !model(|m| std::mem::replace(&mut m.signals_open, true)) {
            (0..SIGNALS).for_each(|signal| self.act(&Act::Signal(signal)));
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

    /// Checks the result of every handle that is left.
    pub fn check_results(&self) {
        self.tasks.take().into_iter().flatten().for_each(Held::check_result);
    }
}

pub fn micros(micros: u64) -> Duration {
    if micros == u64::MAX { Duration::MAX } else { Duration::from_micros(micros) }
}

fn cancel_members(group: usize) {
    model(|m| m.members(group).into_iter().for_each(|task| m.tasks[task].cancelled = true));
}

fn set_paused(id: usize, group: &Group, paused: bool) {
    if paused {
        group.pause()
    } else {
        group.resume()
    }
    model(|m| {
        if std::mem::replace(&mut m.groups[id].paused, paused) != paused {
            let stamp = m.stamp();
            m.members(id).into_iter().for_each(|task| m.tasks[task].disturbed = stamp);
        }
    });
}
