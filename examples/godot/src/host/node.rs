//! A host in the form of a node, for Rust tasks that have a budget of their own.

use std::iter::successors;
use std::rc::Rc;
use std::time::Duration;

use framewise::Instant;
use godot::prelude::*;

use super::{Host, watch_pauses};

/// Runs nodes' Rust tasks on a budget of its own. Autoload a scene that holds only this node, with
/// its `process_mode` set to Always. It then outlives each change of scene, and ticks during a pause.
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
    host: Rc<Host>,
    base: Base<Node>,
}

#[godot_api]
impl INode for Framewise {
    fn init(base: Base<Node>) -> Self {
        Self { budget_usec: 2_000, physics_budget_usec: 1_000, host: Host::new(), base }
    }

    fn ready(&mut self) {
        let owners = self.host.owners.clone();
        watch_pauses(&mut self.base_mut(), &owners);
    }

    fn process(&mut self, delta: f64) {
        let budget = Duration::from_micros(self.budget_usec.into());
        self.tick(|host| _ = host.run_frame(delta, Instant::now(), budget));
    }

    fn physics_process(&mut self, _delta: f64) {
        let budget = Duration::from_micros(self.physics_budget_usec.into());
        self.tick(|host| _ = host.run_physics(Instant::now(), budget));
    }
}

impl Framewise {
    fn tick(&mut self, run: impl FnOnce(&Host)) {
        let host = self.host.clone();
        // A task may add a node that calls `spawner_for`. This guard lets that bind `self` again.
        let _reentrant = self.base_mut();
        run(&host);
    }

    /// The nearest host above `node`, or else an autoloaded one: those are children of the root.
    pub(crate) fn host_for(node: &Gd<Node>) -> Option<Rc<Host>> {
        let host = |node: Gd<Node>| Some(node.try_cast::<Self>().ok()?.bind().host.clone());
        let ancestors = || successors(Some(node.clone()), |node| node.get_parent());
        let autoloaded = || ancestors().last()?.get_children().iter_shared().find_map(host);
        ancestors().skip(1).find_map(host).or_else(autoloaded)
    }
}
