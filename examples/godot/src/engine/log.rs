//! Errors for Godot's log and debugger.

use godot::global::{PrintLevel, PrintRecord, PrintSource, print_custom};

pub(crate) fn error(file: &str, line: u32, message: &str) {
    print_custom(PrintRecord {
        level: PrintLevel::Error,
        message,
        rationale: None,
        source: Some(PrintSource { function: "framewise", file, line }),
        editor_notify: false,
    });
}
