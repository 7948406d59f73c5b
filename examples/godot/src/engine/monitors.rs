//! Graphs in the debugger's Monitors tab.

use godot::prelude::*;

use super::singleton;

/// Removes its graph when it is dropped, as the engine must not call into an unloaded library.
pub(crate) struct Monitor(StringName);

impl Monitor {
    pub(crate) fn add(name: &str, read: impl Fn() -> f64 + 'static) -> Self {
        let id = StringName::from(&format!("framewise/{name}"));
        let read = Callable::from_fn("read_monitor", move |_| read());
        singleton("Performance").call("add_custom_monitor", vslice![id, read]);
        Self(id)
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        singleton("Performance").call("remove_custom_monitor", vslice![self.0]);
    }
}
