//! A task that moves its node in each physics step, and then changes the scene.

use framewise_godot::{physics_for, spawner_for};
use godot::prelude::*;

/// In pixels a second.
const SPEED: f32 = 100.0;
const FINISH: f32 = 1_000.0;

#[derive(GodotClass)]
#[class(init, base = Node2D)]
struct Runner {
    base: Base<Node2D>,
}

#[godot_api]
impl INode2D for Runner {
    fn enter_tree(&mut self) {
        let node = self.to_gd();
        spawner_for(&node).spawn(run(node.upcast())).detach();
    }
}

async fn run(mut runner: Gd<Node2D>) {
    let physics = physics_for(&runner);
    while runner.get_position().x < FINISH {
        physics.wait().await;
        let step = SPEED * runner.get_physics_process_delta_time() as f32;
        runner.translate(Vector2::RIGHT * step);
    }
    // The scene's tasks end with its nodes. The host outlives it, and runs the next scene's.
    runner.get_tree().reload_current_scene();
}
