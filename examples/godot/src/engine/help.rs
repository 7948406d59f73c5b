//! The pages of the editor's help.
//!
//! The `godot` crate can make them from doc comments, but a library that is built so warns in every
//! exported game. These pages are loaded only where there is an editor.

const PAGES: [&str; 3] = [
    include_str!("../../help/Tasks.xml"),
    include_str!("../../help/FrameTask.xml"),
    include_str!("../../help/Framewise.xml"),
];

/// Only for `InitStage::Editor`: export templates lack the function, and never reach that stage.
#[expect(unsafe_code)]
pub(crate) fn register() {
    for page in PAGES {
        // SAFETY: this is an editor build's main thread, and Godot copies the given length of UTF-8.
        unsafe {
            godot::sys::interface_fn!(editor_help_load_xml_from_utf8_chars_and_len)(
                page.as_ptr().cast(),
                page.len() as i64,
            );
        }
    }
}
