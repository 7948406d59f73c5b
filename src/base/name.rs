//! The name of a task or a job.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

/// One pointer wide, and cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Name(Option<Arc<Cow<'static, str>>>);

impl Name {
    pub(crate) fn new(text: impl Into<Cow<'static, str>>) -> Self {
        Self(Some(Arc::new(text.into())))
    }

    pub(crate) fn get(&self) -> Option<&str> {
        self.0.as_deref().map(|text| &**text)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

/// Shows a user's text without letting it break the line or steer a terminal.
pub(crate) struct OneLine<'a>(pub(crate) &'a str);

impl fmt::Display for OneLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') {
                write!(f, "{}", c.escape_default())
            } else {
                f.write_char(c)
            }
        })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            Some(name) => write!(f, "\"{}\"", OneLine(name)),
            None => f.write_str("unnamed"),
        }
    }
}

/// Shows a task as its name, if it has one, and the line that spawned it.
pub(crate) struct Who<'a>(pub(crate) &'a Name, pub(crate) crate::base::Line);

impl fmt::Display for Who<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (spawned at {}:{})", self.0, self.1.file(), self.1.line())
    }
}
