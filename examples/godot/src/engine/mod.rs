//! What the add-on asks of the engine and shows in the editor.

pub(crate) mod call;
pub(crate) mod help;
pub(crate) mod log;
pub(crate) mod monitors;
pub(crate) mod settings;
pub(crate) mod standing;

use godot::classes::{Engine, GDScript};
use godot::prelude::*;

/// One of the engine's singletons, to be called by name.
pub(crate) fn singleton(name: &str) -> Gd<Object> {
    Engine::singleton().get_singleton(name).unwrap_or_else(|| panic!("Godot has no {name}"))
}

/// Compiles GDScript that is part of this library, so that a game in Rust needs no files for it.
pub(crate) fn compile(source: &str) -> Gd<GDScript> {
    let mut script = GDScript::new_gd();
    script.set_source_code(source);
    script.reload();
    script
}
