//! Runs GDScript coroutines and Rust futures inside a frame budget, in Godot 4.6.
//!
//! GDScript gets the `Tasks` singleton and the `FrameTask` class, for which `README.md` is the
//! manual. Rust gets [`spawner_for`], [`physics_for`] and the [`Framewise`] node: see `rust.md`.

#![deny(unsafe_code)]

mod engine;
mod host;
mod script;

use std::rc::Rc;

use framewise::{Phase, Spawner};
use godot::prelude::*;

pub use host::Framewise;
use host::Host;
use script::Runtime;

#[cfg(doctest)]
#[doc = include_str!("../rust.md")]
struct Manual;

/// Starts the `Tasks` singleton. Call it from your `ExtensionLibrary`'s method of the same name.
pub fn on_stage_init(stage: InitStage) {
    match stage {
        InitStage::Core => engine::settings::turn_on_call_stacks(),
        InitStage::Scene => Runtime::start(),
        InitStage::Editor => engine::help::register(),
        InitStage::MainLoop => Runtime::get().attach(),
        _ => {}
    }
}

/// Ends the `Tasks` singleton's tasks and jobs. Call it from your `ExtensionLibrary`'s method of
/// the same name.
pub fn on_stage_deinit(stage: InitStage) {
    match stage {
        // A reload in the editor skips the main loop's stage.
        InitStage::MainLoop | InitStage::Editor => Runtime::get().close(),
        InitStage::Scene => Runtime::stop(),
        _ => {}
    }
}

/// Returns a spawner whose tasks belong to `node`. They are paused while Godot does not process the
/// node, as its `process_mode` says, and cancelled when it leaves the tree, if only to be reparented.
///
/// They run on the nearest [`Framewise`] node above `node`, or else on an autoloaded one. With
/// neither, they share the budget of the `Tasks` singleton.
///
/// # Panics
///
/// If `node` is not in the tree, or there is no `Framewise` node and [`on_stage_init`] was not called.
#[track_caller]
pub fn spawner_for(node: &Gd<impl Inherits<Node>>) -> Spawner {
    let node = node.clone().upcast();
    host_of(&node).owners.until_exit(&node).spawner().with_name(node.get_name().to_string())
}

/// Returns the phase that runs in each physics step, for the tasks of `node` to wait for.
///
/// # Panics
///
/// As [`spawner_for`] does.
#[track_caller]
pub fn physics_for(node: &Gd<impl Inherits<Node>>) -> Phase {
    host_of(&node.clone().upcast()).physics.clone()
}

#[track_caller]
fn host_of(node: &Gd<Node>) -> Rc<Host> {
    assert!(node.is_inside_tree(), "{node} is not in the tree; start its tasks in `enter_tree`");
    match Framewise::host_for(node).or_else(|| Some(Runtime::try_get()?.host.clone())) {
        Some(host) => host,
        None => panic!(
            "{node} has no host for its tasks; call `framewise_godot::on_stage_init` from your `ExtensionLibrary`, or autoload a scene with a `Framewise` node"
        ),
    }
}
