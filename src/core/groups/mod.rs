//! What changes to groups mean for the queues and the running turn.

pub(crate) mod node;
pub(crate) mod tree;

use std::rc::Rc;

use super::{Core, State};
use crate::base::{Nanos, Priority};
use crate::core::groups::node::GroupNode;
use crate::core::groups::tree::{Groups, Visit};
use crate::core::tasks::slot::Slot;
use crate::policy::{AccountKey, Queues};

impl Core {
    pub(crate) fn new_group(&self, parent: &Rc<GroupNode>) -> Rc<GroupNode> {
        GroupNode::child(parent, self.state.borrow_mut().census.next_serial(), parent.time())
    }

    pub(crate) fn new_real_time_group(&self) -> Rc<GroupNode> {
        GroupNode::child(&self.root, self.state.borrow_mut().census.next_serial(), &self.real_time)
    }

    pub(crate) fn busy(&self, group: &Rc<GroupNode>) -> Nanos {
        group.busy(&self.state.borrow().tasks)
    }

    fn change_group(&self, group: &GroupNode, change: impl FnOnce(&mut State)) {
        change(&mut self.state.borrow_mut());
        // The running task may be in that group.
        self.turn.close_fast_paths();
        if group.len() > 0 {
            self.inbox.ring();
        }
    }

    /// Cancels the tasks that are in `group` now or, if it is `dropped`, ever.
    pub(crate) fn cancel_group(&self, group: &Rc<GroupNode>, dropped: bool) {
        self.change_group(group, |state| {
            state.groups.cancel(group, (!dropped).then_some(state.census.serial));
        });
    }

    pub(crate) fn set_paused(&self, group: &Rc<GroupNode>, paused: bool) {
        self.change_group(group, |state| {
            state.groups.set_paused(group, paused);
            state.note_all_chores(self);
        });
    }

    pub(crate) fn set_time_scale(&self, group: &GroupNode, scale: f64) {
        self.change_group(group, |state| {
            group.set_scale(scale);
            state.note_all_chores(self);
        });
    }

    pub(crate) fn set_min_share(&self, group: &Rc<GroupNode>, share: f64) {
        self.change_share(group, share == 0.0, |queues, key| queues.set_min_share(key, share));
    }

    pub(crate) fn set_max_share(&self, group: &Rc<GroupNode>, share: f64) {
        self.change_share(group, share == 1.0, |queues, key| queues.set_max_share(key, share));
    }

    /// A group gets an account when it is first given a share that is not the default.
    fn change_share(
        &self,
        group: &Rc<GroupNode>,
        is_default: bool,
        change: impl FnOnce(&mut Queues<Slot>, AccountKey),
    ) {
        if !is_default || Groups::has_account(group) {
            self.change_group(group, |state| {
                let account =
                    state.groups.account_of(group, |above| state.queues.open_account(above));
                change(&mut state.queues, account);
                state.note_all_chores(self);
            });
        }
    }
}

impl State {
    /// One step of finding the tasks of cancelled groups. Says whether there was anything to do.
    pub(crate) fn sweep(&mut self, core: &Core) -> bool {
        let visit = self.groups.sweep(&self.tasks);
        if let Some(Visit::Task(key)) = visit {
            self.cancel(core, key, true);
        }
        visit.is_some()
    }

    /// One step of what a resume or a new share has left to do. Says whether there was anything.
    pub(crate) fn do_group_chore(&mut self, core: &Core, priority: Priority) -> bool {
        if let Some(visit) = self.groups.next_resumed(priority) {
            if let Visit::Task(key) = visit {
                self.unqueue(key);
                self.enqueue_ready(core, key);
            }
            return true;
        }
        let visit = self.groups.next_to_move(&self.tasks, priority);
        match visit {
            Some(Visit::Task(key)) => drop(self.move_to_own_account(core, key)),
            Some(Visit::Account(account, parent)) => self.queues.set_parent(account, parent),
            Some(Visit::Nothing) | None => {}
        }
        visit.is_some()
    }
}
