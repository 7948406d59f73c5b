//! A task that awaits a Godot signal. `main.tscn` sets this node's `process_mode` to Always, so the
//! task and its timers go on while the rest of the game is paused.

use std::time::Duration;

use framewise::sleep;
use godot::classes::{Button, IButton};
use godot::prelude::*;

use crate::spawner_for;

#[derive(GodotClass)]
#[class(init, base = Button)]
struct PauseMenu {
    base: Base<Button>,
}

#[godot_api]
impl IButton for PauseMenu {
    fn enter_tree(&mut self) {
        let node = self.to_gd();
        spawner_for(&node).spawn(run(node.upcast())).detach();
    }
}

async fn run(mut button: Gd<Button>) {
    loop {
        button.set_text("Pause");
        // This future panics if the signal's object is freed first. Here that cannot happen, as the
        // task ends with the button. For another node's signal, use `to_fallible_future`.
        button.signals().pressed().to_future().await;
        button.get_tree().set_pause(true);

        button.set_text("Resume");
        button.signals().pressed().to_future().await;
        for seconds in (1..=3).rev() {
            button.set_text(&seconds.to_string());
            sleep(Duration::from_secs(1)).await;
        }
        button.get_tree().set_pause(false);
    }
}
