//! The node that ticks, and the way to its executor.

use std::cell::RefCell;
use std::collections::HashMap;
use std::iter::successors;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, Group, Spawner};
use godot::classes::object::ConnectFlags;
use godot::prelude::*;

/// Runs the tasks of the nodes below it. Make it the root of the main scene.
///
/// Its tasks follow `Engine.time_scale`, and stop while the tree is paused.
#[derive(GodotClass)]
#[class(base = Node)]
pub struct Framewise {
    /// How long tasks may run in each frame, in microseconds.
    #[export]
    budget_usec: u32,
    executor: Rc<RefCell<Executor>>,
    /// For use during a tick, when the executor is borrowed.
    spawner: Spawner,
    groups: Rc<RefCell<HashMap<InstanceId, Group>>>,
    base: Base<Node>,
}

#[godot_api]
impl INode for Framewise {
    fn init(base: Base<Node>) -> Self {
        let executor = Executor::new();
        Self {
            budget_usec: 2_000,
            spawner: executor.spawner(),
            executor: Rc::new(RefCell::new(executor)),
            groups: Rc::default(),
            base,
        }
    }

    fn process(&mut self, delta: f64) {
        let budget = Duration::from_micros(self.budget_usec.into());
        let executor = self.executor.clone();
        let mut executor = executor.borrow_mut();
        // A negative `Engine.time_scale` gives a negative delta, and game time cannot run back.
        executor.set_frame_delta(Some(Duration::try_from_secs_f64(delta).unwrap_or_default()));
        // A task may add a node that calls `spawner_for`. This guard lets that bind `self` again.
        let _reentrant = self.base_mut();
        executor.run_for(budget);
    }
}

/// Returns a spawner whose tasks are cancelled when `node` leaves the tree.
///
/// # Panics
///
/// If `node` is not in the tree, below a [`Framewise`] node.
pub fn spawner_for(node: &Gd<impl Inherits<Node>>) -> Spawner {
    let node = node.clone().upcast::<Node>();
    assert!(node.is_inside_tree(), "{node} is not in the tree; start its tasks in `enter_tree`");
    let host = successors(node.get_parent(), |node| node.get_parent())
        .find_map(|ancestor| ancestor.try_cast::<Framewise>().ok())
        .unwrap_or_else(|| panic!("{node} needs a `Framewise` node above it to run its tasks"));
    let host = host.bind();

    let id = node.instance_id();
    let mut groups = host.groups.borrow_mut();
    let group = groups.entry(id).or_insert_with(|| {
        let groups = host.groups.clone();
        // Dropping a group runs no task's code, so it is safe under this borrow.
        let cancel = move || drop(groups.borrow_mut().remove(&id));
        node.signals().tree_exiting().builder().flags(ConnectFlags::ONE_SHOT).connect(cancel);
        host.spawner.group()
    });
    group.spawner().with_name(node.get_name().to_string())
}
