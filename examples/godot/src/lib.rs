//! A Godot 4 extension with a node that runs framewise tasks. It has not been run in the engine.

mod beacon;
mod host;
mod pause_menu;
mod pause_watcher;
mod runner;

use godot::prelude::*;

pub use host::{Framewise, physics_for, spawner_for};

struct Extension;

// SAFETY: this is the library's only entry point, and it touches the engine only on the main thread.
#[gdextension]
unsafe impl ExtensionLibrary for Extension {}
