//! A budget as scripts see it, in milliseconds.

use std::cell::Cell;
use std::time::Duration;

use super::wait::Fault;
use crate::engine::log;
use crate::engine::settings::Setting;
use crate::host::FOR_EVER;

pub(super) struct Budget(Cell<f64>);

impl Budget {
    pub(super) fn new(setting: &Setting<f64>) -> Self {
        let budget = Self(Cell::new(setting.default));
        if let Err(fault) = budget.set(setting.get()) {
            log::error("res://project.godot", 0, &format!("{}: {fault}", setting.name));
        }
        budget
    }

    pub(super) fn milliseconds(&self) -> f64 {
        self.0.get()
    }

    pub(super) fn set(&self, milliseconds: f64) -> Result<(), Fault> {
        if milliseconds.is_nan() || milliseconds < 0.0 {
            return Err(format!(
                "A budget cannot be {milliseconds} ms. Use zero or more, or INF for no limit."
            ));
        }
        self.0.set(milliseconds);
        Ok(())
    }

    pub(super) fn duration(&self) -> Duration {
        Duration::from_secs_f64((self.0.get() / 1e3).min(FOR_EVER.as_secs_f64()))
    }
}
