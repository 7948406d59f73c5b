//! A task that awaits a Godot signal. `main.tscn` sets this node's `process_mode` to Always, so the
//! task and its timers go on while the rest of the game is paused.

use std::time::Duration;

use framewise::sleep;
use framewise_godot::spawner_for;
use godot::prelude::*;

#[derive(GodotClass)]
#[class(init, base = Node)]
struct PauseMenu {
    base: Base<Node>,
}

#[godot_api]
impl INode for PauseMenu {
    fn enter_tree(&mut self) {
        let node = self.to_gd();
        spawner_for(&node).spawn(run(node.get_node_as("Button"))).detach();
    }
}

// This workspace leaves out the bindings for `Button`. With them, it is `button.signals().pressed()`.
async fn run(mut button: Gd<Node>) {
    let pressed = Signal::from_object_signal(&button, "pressed");
    loop {
        button.set("text", &"Pause".to_variant());
        // This future panics if the signal's object is freed first. Here that cannot happen, as the
        // task ends with the menu. For another node's signal, use `to_fallible_future`.
        pressed.to_future::<()>().await;
        button.get_tree().set_pause(true);

        button.set("text", &"Resume".to_variant());
        pressed.to_future::<()>().await;
        for seconds in (1..=3).rev() {
            button.set("text", &seconds.to_string().to_variant());
            sleep(Duration::from_secs(1)).await;
        }
        button.get_tree().set_pause(false);
    }
}
