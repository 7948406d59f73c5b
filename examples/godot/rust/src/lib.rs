//! A small Godot game whose nodes run framewise tasks.

mod beacon;
mod pause_menu;
mod runner;

use godot::prelude::*;

struct Game;

// SAFETY: this is the library's only entry point, and it touches the engine only on the main thread.
#[gdextension]
unsafe impl ExtensionLibrary for Game {
    fn on_stage_init(stage: InitStage) {
        framewise_godot::on_stage_init(stage);
    }

    fn on_stage_deinit(stage: InitStage) {
        framewise_godot::on_stage_deinit(stage);
    }
}
