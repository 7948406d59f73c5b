//! The node that ticks, and the way to its executor.

use std::cell::RefCell;
use std::collections::HashMap;
use std::iter::successors;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, Group, Instant, Phase, Spawner};
use godot::classes::object::ConnectFlags;
use godot::prelude::*;

use crate::pause_watcher::watch;

/// Runs nodes' tasks. Autoload a scene that holds only this node, with its `process_mode` set to
/// Always, as `tasks.tscn` does. It then outlives each change of scene, and ticks during a pause.
///
/// One that is placed in a scene runs the tasks of the nodes below it, while it is processed itself.
/// It does not set its own `process_mode`, because those nodes would inherit it.
///
/// Timers follow `Engine.time_scale`.
#[derive(GodotClass)]
#[class(base = Node)]
pub struct Framewise {
    /// How long tasks may run in each frame, in microseconds.
    #[export]
    budget_usec: u32,
    /// How long tasks may run in each physics step, in microseconds. A frame may hold several.
    #[export]
    physics_budget_usec: u32,
    executor: Rc<RefCell<Executor>>,
    /// For use during a tick, when the executor is borrowed.
    spawner: Spawner,
    physics: Phase,
    groups: Rc<RefCell<HashMap<InstanceId, Rc<Group>>>>,
    base: Base<Node>,
}

#[godot_api]
impl INode for Framewise {
    fn init(base: Base<Node>) -> Self {
        let executor = Executor::new();
        Self {
            budget_usec: 2_000,
            physics_budget_usec: 1_000,
            spawner: executor.spawner(),
            executor: Rc::new(RefCell::new(executor)),
            physics: Phase::new(),
            groups: Rc::default(),
            base,
        }
    }

    fn process(&mut self, delta: f64) {
        let budget = Duration::from_micros(self.budget_usec.into());
        // A negative `Engine.time_scale` gives a negative delta, and game time cannot run back.
        let delta = Duration::try_from_secs_f64(delta).unwrap_or_default();
        self.tick(|executor| {
            executor.set_frame_delta(Some(delta));
            executor.run_for(budget);
        });
    }

    fn physics_process(&mut self, _delta: f64) {
        let deadline = Instant::now() + Duration::from_micros(self.physics_budget_usec.into());
        let physics = self.physics.clone();
        self.tick(|executor| _ = executor.run_phase(&physics, deadline));
    }
}

impl Framewise {
    fn tick(&mut self, run: impl FnOnce(&mut Executor)) {
        let executor = self.executor.clone();
        // A task may add a node that calls `spawner_for`. This guard lets that bind `self` again.
        let _reentrant = self.base_mut();
        run(&mut executor.borrow_mut());
    }
}

/// Returns a spawner whose tasks belong to `node`. They are paused while Godot does not process the
/// node, as its `process_mode` says, and cancelled when it leaves the tree.
///
/// # Panics
///
/// If `node` is not in the tree, or no [`Framewise`] node is autoloaded or above it.
#[track_caller]
pub fn spawner_for(node: &Gd<impl Inherits<Node>>) -> Spawner {
    let node = node.clone().upcast::<Node>();
    let host = host_of(&node);
    let host = host.bind();

    let id = node.instance_id();
    let mut groups = host.groups.borrow_mut();
    let group = groups.entry(id).or_insert_with(|| {
        let groups = host.groups.clone();
        // Dropping a group runs no task's code, so it is safe under this borrow.
        let cancel = move || drop(groups.borrow_mut().remove(&id));
        node.signals().tree_exiting().builder().flags(ConnectFlags::ONE_SHOT).connect(cancel);
        let group = Rc::new(host.spawner.group());
        watch(&node, &group);
        group
    });
    group.spawner().with_name(node.get_name().to_string())
}

/// Returns the phase that runs in each `_physics_process`, for the tasks of `node` to wait for.
///
/// # Panics
///
/// As [`spawner_for`] does.
#[track_caller]
pub fn physics_for(node: &Gd<impl Inherits<Node>>) -> Phase {
    host_of(&node.clone().upcast()).bind().physics.clone()
}

/// The nearest host above `node`, or else an autoloaded one: those are children of the root.
#[track_caller]
fn host_of(node: &Gd<Node>) -> Gd<Framewise> {
    assert!(node.is_inside_tree(), "{node} is not in the tree; start its tasks in `enter_tree`");
    let mut root = node.clone();
    for ancestor in successors(node.get_parent(), |node| node.get_parent()) {
        match ancestor.try_cast() {
            Ok(host) => return host,
            Err(other) => root = other,
        }
    }
    match root.get_children().iter_shared().find_map(|child| child.try_cast().ok()) {
        Some(host) => host,
        None => {
            panic!("{node} has no host for its tasks; autoload a scene with a `Framewise` node")
        }
    }
}
