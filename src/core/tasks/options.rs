//! What a spawner gives to each task and job that it starts.

use std::rc::Rc;

use crate::base::Priority;
use crate::base::label::Label;
use crate::base::name::Name;
use crate::core::groups::node::GroupNode;
use crate::policy::Slice;

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) name: Name,
    pub(crate) label: Option<Label>,
    pub(crate) priority: Priority,
    pub(crate) slice: Slice,
    pub(crate) group: Rc<GroupNode>,
}

impl Options {
    pub(crate) fn defaults(root: &Rc<GroupNode>) -> Self {
        let slice = Slice::new(Slice::DEFAULT);
        Self {
            name: Name::default(),
            label: None,
            priority: Priority::Normal,
            slice,
            group: root.clone(),
        }
    }
}
