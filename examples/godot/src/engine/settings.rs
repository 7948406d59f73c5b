//! The add-on's project settings.

use godot::classes::Os;
use godot::prelude::*;
use godot::register::info::PropertyHint;

use super::singleton;

pub(crate) struct Setting<T> {
    pub(crate) name: &'static str,
    pub(crate) default: T,
    /// For the editor's field, as in `@export_range`.
    range: Option<&'static str>,
}

const MILLISECONDS: Option<&str> = Some("0,16,0.05,or_greater,suffix:ms");

pub(crate) const BUDGET: Setting<f64> =
    Setting { name: "framewise/tasks/budget_ms", default: 2.0, range: MILLISECONDS };
pub(crate) const PHYSICS_BUDGET: Setting<f64> =
    Setting { name: "framewise/tasks/physics_budget_ms", default: 1.0, range: MILLISECONDS };
pub(crate) const TRACK_LINES: Setting<bool> =
    Setting { name: "framewise/tasks/track_lines", default: true, range: None };
pub(crate) const WORKERS: Setting<i64> =
    Setting { name: "framewise/tasks/max_workers", default: 0, range: Some("0,32,1,or_greater") };

impl<T: ToGodot + FromGodot + Copy> Setting<T> {
    /// Reads it, with any override for this platform.
    pub(crate) fn get(&self) -> T {
        let mut settings = singleton("ProjectSettings");
        if !settings.call("has_setting", vslice![self.name]).booleanize() {
            return self.default;
        }
        let value = settings.call("get_setting_with_override", vslice![self.name]);
        value.try_to_relaxed().unwrap_or(self.default)
    }

    fn register(&self) {
        let (mut settings, default) = (singleton("ProjectSettings"), self.default.to_variant());
        if !settings.call("has_setting", vslice![self.name]).booleanize() {
            settings.call("set_setting", vslice![self.name, default]);
        }
        let hint = if self.range.is_some() { PropertyHint::RANGE } else { PropertyHint::NONE };
        let info: VarDictionary = vdict! {
            "name" => self.name,
            "type" => default.get_type().ord(),
            "hint" => hint.ord(),
            "hint_string" => self.range.unwrap_or_default(),
        };
        settings.call("add_property_info", vslice![info]);
        settings.call("set_initial_value", vslice![self.name, default]);
        settings.call("set_as_basic", vslice![self.name, true]);
    }
}

pub(crate) fn register() {
    BUDGET.register();
    PHYSICS_BUDGET.register();
    TRACK_LINES.register();
    WORKERS.register();
}

/// Makes a release export keep the script lines that tell awaits apart, as other builds always do.
/// GDScript reads this setting once, just after `InitStage::Core`.
pub(crate) fn turn_on_call_stacks() {
    if !Os::singleton().is_debug_build() && TRACK_LINES.get() {
        let name = "debug/settings/gdscript/always_track_call_stacks";
        singleton("ProjectSettings").call("set_setting", vslice![name, true]);
    }
}
