//! Tells a task that its node is being freed, while that node's methods can still be called.

use godot::classes::node::InternalMode;
use godot::classes::notify::NodeNotification;
use godot::prelude::*;

/// Godot has no signal for this. But a node frees its children before its own script goes, so one
/// of those can tell. Only a task whose `on_end` needs a node gets such a child.
#[derive(GodotClass)]
#[class(init, internal, tool, base = Node)]
pub(super) struct FramewiseLastCall {
    on_free: Option<Box<dyn FnOnce()>>,
    base: Base<Node>,
}

#[godot_api]
impl INode for FramewiseLastCall {
    fn on_notification(&mut self, what: NodeNotification) {
        if what == NodeNotification::PREDELETE
            && let Some(on_free) = self.on_free.take()
        {
            let _reentrant = self.base_mut();
            on_free();
        }
    }
}

impl FramewiseLastCall {
    pub(super) fn add(node: &Gd<Node>, on_free: impl FnOnce() + 'static) -> Gd<Node> {
        let child = Gd::from_init_fn(|base| Self { on_free: Some(Box::new(on_free)), base });
        node.clone().add_child_ex(&child).internal(InternalMode::BACK).done();
        child.upcast()
    }
}
