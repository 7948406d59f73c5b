//! Asks whether Godot processes a node.
//!
//! This is asked of every node that has tasks in every frame, and before every step. Through `Gd`,
//! most of the time would go on the `godot` crate's checks, which it repeats for each of three calls.

use std::ptr;

use godot::prelude::*;
use godot::sys::{self, GodotFfi};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standing {
    Processed,
    /// Outside the tree, paused or disabled.
    Stopped,
    Freed,
}

/// The engine's own functions. Its raw pointers keep it on the thread that made it.
#[derive(Clone, Copy)]
pub(crate) struct Standings {
    find: unsafe extern "C" fn(sys::GDObjectInstanceID) -> sys::GDExtensionObjectPtr,
    call: unsafe extern "C" fn(
        sys::GDExtensionMethodBindPtr,
        sys::GDExtensionObjectPtr,
        *const sys::GDExtensionConstTypePtr,
        sys::GDExtensionTypePtr,
    ),
    is_inside_tree: sys::GDExtensionMethodBindPtr,
    can_process: sys::GDExtensionMethodBindPtr,
}

/// How Godot's API identifies a constant method that takes nothing and returns a `bool`.
const SIGNATURE: i64 = 36_873_697;

#[expect(unsafe_code)]
impl Standings {
    pub(crate) fn new() -> Self {
        let method = |name: &str| {
            let (class, method) = (StringName::from("Node"), StringName::from(name));
            // SAFETY: both pointers are to live `StringName`s.
            let bind = unsafe {
                sys::interface_fn!(classdb_get_method_bind)(
                    class.sys().cast(),
                    method.sys().cast(),
                    SIGNATURE,
                )
            };
            assert!(!bind.is_null(), "this version of Godot has no `Node.{name}`");
            bind
        };
        Self {
            find: sys::interface_fn!(object_get_instance_from_id),
            call: sys::interface_fn!(object_method_bind_ptrcall),
            is_inside_tree: method("is_inside_tree"),
            can_process: method("can_process"),
        }
    }

    pub(crate) fn of(&self, node: &Gd<Node>) -> Standing {
        // SAFETY: any id may be looked up.
        let node = unsafe { (self.find)(node.instance_id_unchecked().to_i64().cast_unsigned()) };
        if node.is_null() {
            return Standing::Freed;
        }
        let ask = |method| {
            let mut answer = 0_u8;
            // SAFETY: ids are not reused, so this is the live `Node`. The method takes no arguments,
            // runs no script, and writes one byte.
            unsafe { (self.call)(method, node, ptr::null(), (&raw mut answer).cast()) };
            answer != 0
        };
        // `can_process` logs an error outside the tree.
        if ask(self.is_inside_tree) && ask(self.can_process) {
            Standing::Processed
        } else {
            Standing::Stopped
        }
    }
}
