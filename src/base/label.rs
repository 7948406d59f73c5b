//! A place in a script that Rust cannot see.

use std::borrow::Cow;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::name::OneLine;

/// Stands for a place in a script that Rust cannot see, such as `door.lua:12`.
///
/// The executor learns costs by the line, and a scripting language runs all its scripts through the
/// same few lines. A label keeps them apart, and reports, the cost table, the task list and the
/// trace show it. Give one with [`Spawner::with_label`](crate::Spawner::with_label) or
/// [`set_label`](crate::set_label).
///
/// ```
/// use framewise::{Executor, Label};
///
/// let executor = Executor::new();
/// let door = Label::new("door.lua:12");
/// let _script = executor.spawner().with_label(&door).spawn(async { /* run the script */ });
/// assert_eq!(executor.tasks()[0].label(), Some(&door));
/// ```
///
/// Labels of equal text are equal. Making one allocates and cloning one does not, so keep them.
///
/// Label places, not instances: a label that is used once has nothing to learn from. An executor
/// remembers the costs of 2,048 labelled places, and then forgets those that have gone unused.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Label(Arc<Inner>);

#[derive(PartialEq, Eq, Hash)]
struct Inner {
    id: u64,
    text: Cow<'static, str>,
}

impl Label {
    /// Creates a label.
    pub fn new(text: impl Into<Cow<'static, str>>) -> Self {
        let (text, mut hasher) = (text.into(), DefaultHasher::new());
        text.hash(&mut hasher);
        Self(Arc::new(Inner { id: hasher.finish() | 1, text }))
    }

    /// A hash of the text, or zero for no label.
    #[inline]
    pub(crate) fn id(label: Option<&Self>) -> u64 {
        label.map_or(0, |label| label.0.id)
    }

    pub(crate) fn text(&self) -> &str {
        &self.0.text
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.text())
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Label").field(&self.text()).finish()
    }
}

/// Shows a line for a log, or the label that stands for it if there is one.
pub(crate) struct Place<'a>(pub(crate) super::Line, pub(crate) Option<&'a Label>);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.1 {
            Some(label) => OneLine(label.text()).fmt(f),
            None => write!(f, "{}:{}", self.0.file(), self.0.line()),
        }
    }
}
