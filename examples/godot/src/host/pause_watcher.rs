//! Tells a host of a pause of the tree at once, so that one in the middle of a tick takes hold there.

use std::rc::{Rc, Weak};

use godot::classes::node::{InternalMode, ProcessMode};
use godot::classes::notify::NodeNotification;
use godot::prelude::*;

use super::Owners;

/// Godot has no signal for a pause, and tells only the nodes that it stops.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct FramewisePauseWatcher {
    owners: Weak<Owners>,
    base: Base<Node>,
}

#[godot_api]
impl INode for FramewisePauseWatcher {
    fn on_notification(&mut self, what: NodeNotification) {
        if matches!(what, NodeNotification::PAUSED | NodeNotification::UNPAUSED)
            && let Some(owners) = self.owners.upgrade()
        {
            owners.follow_all();
        }
    }
}

/// Gives `parent` the one internal child that a host needs.
pub(crate) fn watch_pauses(parent: &mut Node, owners: &Rc<Owners>) {
    let owners = Rc::downgrade(owners);
    let mut watcher = Gd::from_init_fn(|base| FramewisePauseWatcher { owners, base });
    watcher.set_process_mode(ProcessMode::PAUSABLE);
    parent.add_child_ex(&watcher).internal(InternalMode::FRONT).done();
}
