//! Pauses a node's tasks whenever Godot stops processing that node.

use std::rc::{Rc, Weak};

use framewise::Group;
use godot::classes::node::InternalMode;
use godot::classes::notify::NodeNotification;
use godot::prelude::*;

/// Godot has no signal for a pause. It notifies the node, and those children that inherit its
/// `process_mode`, so the node is given one such child. No frame has to visit every node.
#[derive(GodotClass)]
#[class(init, internal, base = Node)]
struct FramewisePauseWatcher {
    group: Weak<Group>,
    base: Base<Node>,
}

#[godot_api]
impl INode for FramewisePauseWatcher {
    fn on_notification(&mut self, what: NodeNotification) {
        use NodeNotification as N;
        if let (N::ENTER_TREE | N::PAUSED | N::UNPAUSED, Some(group)) = (what, self.group.upgrade())
        {
            follow(&self.base(), &group);
        }
    }

    // The group ends here too. If the node comes back, it gets a new group and a new watcher.
    fn exit_tree(&mut self) {
        self.base_mut().queue_free();
    }
}

fn follow(node: &Node, group: &Group) {
    if node.can_process() { group.resume() } else { group.pause() }
}

/// Makes `group` follow `node`, which is in the tree, until the node leaves it.
pub fn watch(node: &Gd<Node>, group: &Rc<Group>) {
    follow(node, group);
    let (id, group) = (node.instance_id(), Rc::downgrade(group));
    // Not at once: Godot refuses a new child while it sets up a node's others, and adding one calls
    // into the node, which the caller may have bound.
    let attach = Callable::from_fn("watch", move |_| {
        if let (Ok(mut node), 1..) = (Gd::<Node>::try_from_instance_id(id), group.strong_count()) {
            let group = group.clone();
            let watcher = Gd::from_init_fn(|base| FramewisePauseWatcher { group, base });
            node.add_child_ex(&watcher).internal(InternalMode::BACK).done();
        }
    });
    attach.call_deferred(&[]);
}
