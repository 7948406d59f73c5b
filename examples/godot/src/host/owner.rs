//! Nodes that have tasks, and the groups that follow them.
//!
//! Godot has no signal for a change of `process_mode`, and tells only the node and its children.
//! A child for each node would cost far more than its tasks, so the nodes are asked before each
//! tick, as Godot asks the node of each `Tween`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use framewise::{Group, Spawner};
use godot::classes::object::ConnectFlags;
use godot::prelude::*;

use crate::engine::standing::{Standing, Standings};

/// A node, and the group that holds its tasks.
pub(crate) struct Owner {
    node: Gd<Node>,
    group: Group,
    standings: Standings,
}

impl Owner {
    pub(crate) fn spawner(&self) -> Spawner {
        self.group.spawner()
    }

    /// Returns `None` once the node has been freed.
    pub(crate) fn node(&self) -> Option<&Gd<Node>> {
        self.node.is_instance_valid().then_some(&self.node)
    }

    pub(crate) fn standing(&self) -> Standing {
        self.standings.of(&self.node)
    }

    /// Pauses, resumes or cancels the group to match the node, and returns whether its tasks may run.
    pub(crate) fn follow(&self) -> bool {
        let standing = self.standing();
        match (standing, self.group.is_paused()) {
            (Standing::Processed, true) => self.group.resume(),
            (Standing::Stopped, false) => self.group.pause(),
            (Standing::Freed, _) => self.group.cancel(),
            (Standing::Processed, false) | (Standing::Stopped, true) => {}
        }
        standing == Standing::Processed
    }
}

/// Ordered, so that groups resume in the same order in every run.
type Table = RefCell<BTreeMap<InstanceId, Rc<Owner>>>;

/// Nothing that is done to a group runs a task's code, so all of it is safe under these borrows.
pub(crate) struct Owners {
    root: Spawner,
    standings: Standings,
    /// Of Rust's tasks, which end when their node leaves the tree.
    until_exit: Table,
    /// Of scripts' tasks, which end when it is freed, and ask [`Owner::follow`] before each step.
    until_freed: Table,
}

impl Owners {
    pub(super) fn new(root: Spawner) -> Rc<Self> {
        Rc::new(Self {
            root,
            standings: Standings::new(),
            until_exit: Table::default(),
            until_freed: Table::default(),
        })
    }

    pub(crate) fn until_exit(self: &Rc<Self>, node: &Gd<Node>) -> Rc<Owner> {
        self.find_or_add(&self.until_exit, node, || {
            let (owners, id) = (Rc::downgrade(self), node.instance_id());
            let cancel = Callable::from_fn("cancel_tasks", move |_| {
                owners.upgrade().inspect(|owners| _ = owners.until_exit.borrow_mut().remove(&id));
            });
            // Not `tree_exiting`, whose handlers can still spawn.
            Signal::from_object_signal(node, "tree_exited")
                .connect_flags(&cancel, ConnectFlags::ONE_SHOT);
        })
    }

    pub(crate) fn until_freed(&self, node: &Gd<Node>) -> Rc<Owner> {
        self.find_or_add(&self.until_freed, node, || {})
    }

    fn find_or_add(&self, table: &Table, node: &Gd<Node>, on_add: impl FnOnce()) -> Rc<Owner> {
        let add = || {
            on_add();
            let group = self.root.with_name(node.get_name().to_string()).group();
            Rc::new(Owner { node: node.clone(), group, standings: self.standings })
        };
        let owner = table.borrow_mut().entry(node.instance_id()).or_insert_with(add).clone();
        owner.follow();
        owner
    }

    pub(crate) fn len(&self) -> usize {
        self.until_exit.borrow().len() + self.until_freed.borrow().len()
    }

    /// Follows every node, and forgets those whose scripts' tasks have all ended.
    pub(crate) fn follow_all(&self) {
        self.follow_unchecked();
        self.until_freed.borrow_mut().retain(|_, owner| {
            owner.follow();
            !owner.group.is_empty()
        });
    }

    /// Follows the nodes whose tasks do not ask for themselves.
    pub(super) fn follow_unchecked(&self) {
        // A spawner may be kept for later, so an empty group stays.
        self.until_exit.borrow().values().for_each(|owner| _ = owner.follow());
    }
}
