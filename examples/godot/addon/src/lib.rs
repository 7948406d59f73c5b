//! The add-on's entry point. It is apart from `framewise-godot` because a library can have only
//! one, and a game in Rust brings its own.

use godot::prelude::*;

struct Addon;

// SAFETY: this is the library's only entry point, and it touches the engine only on the main thread.
#[gdextension(entry_symbol = framewise_init)]
unsafe impl ExtensionLibrary for Addon {
    fn on_stage_init(stage: InitStage) {
        framewise_godot::on_stage_init(stage);
    }

    fn on_stage_deinit(stage: InitStage) {
        framewise_godot::on_stage_deinit(stage);
    }
}
