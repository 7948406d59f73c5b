//! Changes to groups, and the work that each leaves for later ticks.
//!
//! A change takes the same time for a group of any size. It queues the group, and ticks then visit
//! its tasks and children one at a time.

use std::mem;
use std::rc::Rc;
use std::vec::Drain;

use crate::base::collections::{Arena, Fifo, Gap, Joint, Linked, List};
use crate::base::{PerPriority, Priority};
use crate::core::groups::node::{ClosedAccounts, GroupNode, Marks, Member};
use crate::core::tasks::slot::{Slot, TaskKey};
use crate::policy::{AccountKey, Position, Seated, Standing, Track};

/// The priority of the chore that moves tasks to a new account. A pick moves the task that it finds.
const MOVES: Priority = Priority::Low;

/// What one step of a visit to groups has come upon.
pub(crate) enum Visit {
    Task(TaskKey),
    /// An account, and the one that should now be its parent.
    Account(AccountKey, Option<AccountKey>),
    /// It has moved on, and there may be more.
    Nothing,
}

#[derive(Default)]
pub(crate) struct Groups {
    /// Changes whenever a group's marks do.
    epoch: u64,
    /// Counts the ends of pauses.
    resumes: u64,
    /// By track: the cancelled groups whose tasks are still to be found, and the last child visited of
    /// the first.
    sweeps: [(Fifo<Rc<GroupNode>>, u64); 2],
    /// Resumed groups whose tasks are still to be unparked.
    resumed: PerPriority<Fifo<Rc<GroupNode>>>,
    /// Groups whose tasks may be queued in the wrong account, and how far the first has got.
    moves: Fifo<Rc<GroupNode>>,
    moving: Option<(Option<TaskKey>, u64)>,
    closed: ClosedAccounts,
    /// Kept to spare an allocation.
    stale: Vec<Rc<GroupNode>>,
}

impl Groups {
    /// What `group` and those above it mean for its tasks.
    #[inline(always)]
    pub(crate) fn marks(&mut self, group: &Rc<GroupNode>) -> Marks {
        if group.epoch.get() != self.epoch {
            self.work_out_marks(group);
        }
        group.inherited.get()
    }

    #[inline(always)]
    pub(crate) fn standing(&mut self, slot: &Slot) -> Standing {
        if slot.was_in_place_at(self.epoch) {
            return Standing::Free;
        }
        self.marks(slot.group()).standing(slot.serial())
    }

    /// Whether a task is free to run, and is in its group's account.
    #[inline(always)]
    pub(crate) fn is_in_place(&mut self, slot: &mut Slot) -> bool {
        if slot.was_in_place_at(self.epoch) {
            return true;
        }
        let marks = self.marks(slot.group());
        let is_free = marks.standing(slot.serial()) == Standing::Free;
        let is_in_place = is_free && marks.account == slot.seat().account();
        if is_in_place {
            slot.note_in_place(self.epoch);
        }
        is_in_place
    }

    /// Gives a task that is in no queue its group's account.
    #[inline(always)]
    pub(crate) fn assign_account(&mut self, slot: &mut Slot) {
        if !slot.was_in_place_at(self.epoch) {
            let account = self.marks(slot.group()).account();
            slot.seat_mut().assign(account);
        }
    }

    /// It refreshes the groups above too, so all of a deep nest costs no more than its depth.
    #[cold]
    fn work_out_marks(&mut self, group: &Rc<GroupNode>) {
        let mut next = Some(group);
        while let Some(node) = next.filter(|node| node.epoch.get() != self.epoch) {
            self.stale.push(node.clone());
            next = node.parent.as_ref();
        }
        let above = next.map_or_else(Marks::default, |node| node.inherited.get());
        self.stale.drain(..).rev().fold(above, |above, node| {
            let marks = node.own.get().below(above);
            node.inherited.set(marks);
            node.epoch.set(self.epoch);
            marks
        });
    }

    fn mark(&mut self, group: &GroupNode, marks: Marks) {
        group.own.set(marks);
        self.epoch += 1;
    }

    /// Makes a new task a member of its group, and counts it.
    #[inline(always)]
    pub(crate) fn enrol(
        group: &GroupNode,
        slot: &mut Slot,
        key: TaskKey,
    ) -> Option<Joint<Slot, Member>> {
        if group.is_root() {
            return None;
        }
        group.count_in();
        Some(group.with_members(|members| members.link_back(slot, key)))
    }

    /// Ends a task's membership. It still counts until `GroupNode::count_out`.
    #[inline(always)]
    pub(crate) fn remove_member(&mut self, slot: &Slot, key: TaskKey) -> Gap<Slot, Member> {
        let group = slot.group();
        if group.is_root() {
            return Gap::NONE;
        }
        group.add_busy(slot.busy());
        if let Some((next, _)) = self.moving.as_mut().filter(|(next, _)| *next == Some(key)) {
            *next = Linked::<Member>::links(slot).next();
        }
        group.with_members(|members| members.cut(slot, key))
    }

    /// Cancels the tasks in `group` up to the serial number `newest`, or with `None` for ever.
    pub(crate) fn cancel(&mut self, group: &Rc<GroupNode>, newest: Option<u64>, track: Track) {
        let cancelled_through = newest.unwrap_or(Marks::DROPPED);
        self.mark(group, Marks { cancelled_through, ..group.own.get() });
        group.existing_fence().inspect(|fence| fence.raise(cancelled_through));
        self.queue_sweep(group.clone(), track);
    }

    fn queue_sweep(&mut self, group: Rc<GroupNode>, track: Track) {
        let (groups, last_child) = &mut self.sweeps[track as usize];
        if groups.front().is_some_and(|first| Rc::ptr_eq(first, &group)) {
            *last_child = 0;
        } else if group.len() > 0 && !group.sweeping[track as usize].replace(true) {
            groups.push(group);
        }
    }

    #[inline]
    pub(crate) fn sweeps(&self) -> usize {
        self.sweeps[0].0.len() + self.sweeps[1].0.len()
    }

    /// Whether each track has a group to search.
    pub(crate) fn sweeping(&self) -> [bool; 2] {
        self.sweeps.each_ref().map(|(groups, _)| !groups.is_empty())
    }

    /// One step of finding the tasks of cancelled groups. The caller must dismiss a task that it gives.
    pub(crate) fn sweep(&mut self, tasks: &Arena<Slot>, track: Track) -> Visit {
        let Some(group) = self.sweeps[track as usize].0.front().cloned() else {
            return Visit::Nothing;
        };
        let oldest = group.with_members(|members| members.front());
        if let Some(key) = oldest.filter(|&key| self.standing(&tasks[key]) == Standing::Cancelled) {
            return Visit::Task(key);
        }
        let (groups, last_child) = &mut self.sweeps[track as usize];
        if let Some(child) = group.next_child(mem::take(last_child)) {
            *last_child = child.serial;
            self.queue_sweep(child, track);
        } else {
            group.sweeping[track as usize].set(false);
            groups.pop();
        }
        Visit::Nothing
    }

    pub(crate) fn set_paused(&mut self, group: &Rc<GroupNode>, paused: bool) {
        if group.is_paused() == paused {
            return;
        }
        self.mark(group, Marks { paused, ..group.own.get() });
        group.update_rate();
        self.resumes += u64::from(!paused);
        for priority in Priority::ALL {
            if !paused && group.first_parked(priority).is_some() {
                self.resumed[priority].push(group.clone());
            }
        }
    }

    pub(crate) fn resumes(&self) -> u64 {
        self.resumes
    }

    /// Leaves a task that is in no queue with the nearest group above it that is paused.
    pub(crate) fn park(slot: &mut Slot, key: TaskKey) {
        let pauser =
            slot.group().lineage().find(|node| node.is_paused()).expect("the task is paused");
        pauser.park(slot, key);
        slot.seat_mut().leave_for(Position::Parked);
    }

    pub(crate) fn unpark(slot: &mut Slot) {
        let found = slot.group().lineage().any(|node| node.unpark(slot));
        debug_assert!(found, "a parked task is with a group above it");
        slot.seat_mut().come_back();
    }

    /// One step of finding the parked tasks of resumed groups. The caller must unpark a task that it
    /// gives.
    pub(crate) fn next_resumed(&mut self, priority: Priority) -> Option<Visit> {
        let group = self.resumed[priority].front()?;
        let Some(key) = group.first_parked(priority).filter(|_| !group.is_paused()) else {
            self.resumed[priority].pop();
            return Some(Visit::Nothing);
        };
        Some(Visit::Task(key))
    }

    /// The group's own account. If it has none, `open` makes one below the account that it is given.
    pub(crate) fn account_of(
        &mut self,
        group: &Rc<GroupNode>,
        open: impl FnOnce(Option<AccountKey>) -> AccountKey,
    ) -> AccountKey {
        group.own.get().account.unwrap_or_else(|| {
            let account = open(self.marks(group).account);
            self.mark(group, Marks { account: Some(account), ..group.own.get() });
            group.close_account_into(&self.closed);
            if group.len() > 0 || group.next_child(0).is_some() {
                self.moves.push(group.clone());
            }
            account
        })
    }

    pub(crate) fn has_account(group: &GroupNode) -> bool {
        group.own.get().account.is_some()
    }

    /// One step of finding what lies below a group that has been given an account.
    pub(crate) fn next_to_move(
        &mut self,
        tasks: &Arena<Slot>,
        priority: Priority,
    ) -> Option<Visit> {
        let group = self.moves.front().filter(|_| priority == MOVES)?.clone();
        let start = || (group.with_members(|members| members.front()), 0);
        let (member, last_child) = self.moving.get_or_insert_with(start);
        if let Some(key) = *member {
            *member = List::<_, Member>::after(tasks, key);
            return Some(Visit::Task(key));
        }
        let Some(child) = group.next_child(*last_child) else {
            self.moving = None;
            self.moves.pop();
            return Some(Visit::Nothing);
        };
        *last_child = child.serial;
        if let Some(account) = child.own.get().account {
            return Some(Visit::Account(account, self.marks(&group).account));
        }
        self.moves.push(child);
        Some(Visit::Nothing)
    }

    /// Hands over the accounts of groups that are gone.
    pub(crate) fn close_accounts(&mut self, close: impl FnOnce(Drain<'_, AccountKey>)) {
        close(self.closed.borrow_mut().drain(..));
    }

    /// A lower bound on the steps that `next_resumed` and `next_to_move` have for `priority`.
    pub(crate) fn chores(&self, priority: Priority) -> usize {
        self.resumed[priority].len() + if priority == MOVES { self.moves.len() } else { 0 }
    }
}
