//! A node with two tasks. One never ends by itself, and stops when the other frees the node.

use std::time::Duration;

use framewise::sleep;
use framewise_godot::spawner_for;
use godot::prelude::*;

#[derive(GodotClass)]
#[class(init, base = Node)]
struct Beacon {
    base: Base<Node>,
}

#[godot_api]
impl INode for Beacon {
    // Unlike `ready`, this is called again if the node leaves the tree and comes back.
    fn enter_tree(&mut self) {
        let node = self.to_gd();
        let spawner = spawner_for(&node);
        spawner.spawn(blink(node.clone())).detach();
        spawner.spawn(burn_out(node)).detach();
    }
}

async fn blink(beacon: Gd<Beacon>) {
    loop {
        // The node is valid here: it leaves the tree before it is freed, which cancels this task.
        godot_print!("{} blinks", beacon.get_name());
        sleep(Duration::from_millis(500)).await;
    }
}

async fn burn_out(mut beacon: Gd<Beacon>) {
    sleep(Duration::from_secs(3)).await;
    beacon.queue_free();
}
