//! What changes to groups mean for the queues and the running turn.

pub(crate) mod node;
pub(crate) mod tree;

use std::rc::Rc;

use super::{Core, State};
use crate::base::{Nanos, Priority};
use crate::core::groups::node::GroupNode;
use crate::core::groups::tree::{Groups, Visit};
use crate::core::tasks::slot::Slot;
use crate::policy::{AccountKey, Track, Tree};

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
        let mut state = self.state();
        change(&mut state);
        // The running task may be in that group.
        state.turn.reconsider();
        drop(state);
        if group.len() > 0 {
            self.inbox.ring();
        }
    }

    /// Cancels the tasks that are in `group` now or, if it is `dropped`, ever.
    pub(crate) fn cancel_group(&self, group: &Rc<GroupNode>, dropped: bool) {
        self.change_group(group, |state| {
            let track = if group.len() > 0 { state.follow_drop() } else { None };
            let newest = (!dropped).then_some(state.census.serial);
            state.groups.cancel(group, newest, track.unwrap_or(Track::Ordinary));
        });
    }

    pub(crate) fn set_paused(&self, group: &Rc<GroupNode>, paused: bool) {
        self.change_group(group, |state| {
            state.groups.set_paused(group, paused);
            state.note_chores(self);
        });
    }

    pub(crate) fn set_time_scale(&self, group: &GroupNode, scale: f64) {
        self.change_group(group, |state| {
            group.set_scale(scale);
            state.note_chores(self);
        });
    }

    pub(crate) fn set_min_share(&self, group: &Rc<GroupNode>, share: f64) {
        self.change_share(group, share == 0.0, |accounts, key| accounts.set_min_share(key, share));
    }

    pub(crate) fn set_max_share(&self, group: &Rc<GroupNode>, share: f64) {
        self.change_share(group, share == 1.0, |accounts, key| accounts.set_max_share(key, share));
    }

    /// A group gets an account when it is first given a share that is not the default.
    fn change_share(
        &self,
        group: &Rc<GroupNode>,
        is_default: bool,
        change: impl FnOnce(&mut Tree<Slot>, AccountKey),
    ) {
        if !is_default || Groups::has_account(group) {
            self.change_group(group, |state| {
                let account =
                    state.groups.account_of(group, |above| state.schedule.accounts().open(above));
                change(state.schedule.accounts(), account);
                state.note_chores(self);
            });
        }
    }
}

impl State {
    /// One step of what a resume or a new share has left to do. Says whether there was anything.
    pub(crate) fn do_group_chore(&mut self, core: &Core, priority: Priority) -> bool {
        if let Some(visit) = self.groups.next_resumed(priority) {
            if let Visit::Task(key) = visit {
                let position = self.dequeue(key);
                self.requeue(core, key, position);
            }
            return true;
        }
        let visit = self.groups.next_to_move(&self.tasks, priority);
        match visit {
            Some(Visit::Task(key)) => self.move_to_own_account(core, key),
            Some(Visit::Account(account, parent)) => {
                self.schedule.accounts().set_parent(account, parent)
            }
            Some(Visit::Nothing) | None => {}
        }
        visit.is_some()
    }
}
