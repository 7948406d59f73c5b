//! A game's own library, which takes the add-on's place for `suites/rust.gd`.

use std::time::Duration;

use framewise::{sleep, yield_frame, yield_if_needed};
use framewise_godot::{physics_for, spawner_for};
use godot::prelude::*;

struct Tests;

// SAFETY: this is the library's only entry point, and it touches the engine only on the main thread.
#[gdextension(entry_symbol = framewise_init)]
unsafe impl ExtensionLibrary for Tests {
    fn on_stage_init(stage: InitStage) {
        framewise_godot::on_stage_init(stage);
    }

    fn on_stage_deinit(stage: InitStage) {
        framewise_godot::on_stage_deinit(stage);
    }
}

/// Each method starts a task on `node`, whose steps call `step`.
#[derive(GodotClass)]
#[class(init)]
struct Probe;

#[godot_api]
impl Probe {
    #[func]
    fn each_frame(node: Gd<Node>, step: Callable) {
        let task = async move {
            loop {
                step.call(&[]);
                yield_frame().await;
            }
        };
        spawner_for(&node).spawn(task).detach();
    }

    #[func]
    fn each_physics_step(node: Gd<Node>, step: Callable) {
        let physics = physics_for(&node);
        let task = async move {
            loop {
                physics.wait().await;
                step.call(&[]);
            }
        };
        spawner_for(&node).spawn(task).detach();
    }

    #[func]
    fn repeat(node: Gd<Node>, times: u32, step: Callable) {
        let task = async move {
            for _ in 0..times {
                step.call(&[]);
                yield_if_needed().await;
            }
        };
        spawner_for(&node).spawn(task).detach();
    }

    #[func]
    fn after(node: Gd<Node>, seconds: f64, step: Callable) {
        let task = async move {
            sleep(Duration::from_secs_f64(seconds)).await;
            step.call(&[]);
        };
        spawner_for(&node).spawn(task).detach();
    }

    #[func]
    fn fail(node: Gd<Node>, message: String) {
        spawner_for(&node).spawn(async { Err::<(), _>(message) }).detach_and_report();
    }
}
