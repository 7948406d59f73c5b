//! Places in scripts, by which costs are learned and errors are logged.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;

use framewise::Label;
use godot::classes::{Engine, Script};
use godot::prelude::*;

use crate::engine::call::Call;
use crate::engine::log;

pub(super) struct Place {
    pub(super) label: Label,
    file: String,
    /// Zero where the engine cannot tell.
    line: u32,
    /// For the start of a body: the steps that it has given labels to.
    steps: Cache<StringName>,
}

impl Place {
    fn new(text: String, file: String, line: u32) -> Rc<Self> {
        Rc::new(Self { label: Label::new(text), file, line, steps: Cache::default() })
    }

    pub(super) fn error(&self, message: &str) {
        log::error(&self.file, self.line, message);
    }
}

/// Starts afresh when it is full, as a script may make up a new label for every step.
struct Cache<K>(RefCell<HashMap<K, Rc<Place>>>);

impl<K> Default for Cache<K> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Hash + Eq + Clone> Cache<K> {
    const LIMIT: usize = 4_096;

    fn get(&self, key: &K, make: impl FnOnce() -> Rc<Place>) -> Rc<Place> {
        if let Some(place) = self.0.borrow().get(key) {
            return place.clone();
        }
        let place = make();
        let mut places = self.0.borrow_mut();
        if places.len() == Self::LIMIT {
            places.clear();
        }
        places.insert(key.clone(), place.clone());
        place
    }
}

pub(super) struct Places {
    track_lines: bool,
    lines: Cache<(GString, u32)>,
    methods: Cache<(Option<InstanceId>, StringName)>,
    unknown: Rc<Place>,
    capture: StringName,
    is_empty: StringName,
    get_file: StringName,
    get_line: StringName,
}

impl Places {
    pub(super) fn new(track_lines: bool) -> Self {
        Self {
            track_lines,
            lines: Cache::default(),
            methods: Cache::default(),
            unknown: Place::new("a lambda".into(), "a script".into(), 0),
            capture: "capture_script_backtraces".into(),
            is_empty: "is_empty".into(),
            get_file: "get_frame_file".into(),
            get_line: "get_frame_line".into(),
        }
    }

    /// The line that is calling the add-on. Asking the engine takes microseconds.
    fn caller(&self) -> Option<Rc<Place>> {
        let traces = Engine::singleton().call(&self.capture, &[]).to::<AnyArray>();
        let trace =
            traces.iter_shared().find(|trace| !trace.call(&self.is_empty, &[]).booleanize())?;
        let top = [0.to_variant()];
        let key = (trace.call(&self.get_file, &top).to(), trace.call(&self.get_line, &top).to());
        let (file, line): &(GString, u32) = &key;
        Some(self.lines.get(&key, || Place::new(format!("{file}:{line}"), file.to_string(), *line)))
    }

    /// Logs misuse at the line that is calling the add-on.
    pub(super) fn error(&self, message: &str) {
        self.caller().as_ref().unwrap_or(&self.unknown).error(message);
    }

    /// The place of an await in the body that starts at `body`.
    pub(super) fn of_await(&self, body: &Rc<Place>) -> Rc<Place> {
        self.track_lines.then(|| self.caller()).flatten().unwrap_or_else(|| body.clone())
    }

    /// The place of a step that has a label. Its line is looked up only the first time.
    pub(super) fn of_step(&self, body: &Rc<Place>, label: &StringName) -> Rc<Place> {
        body.steps.get(label, || {
            let at = self.of_await(body);
            Place::new(format!("{label} ({})", at.label), at.file.clone(), at.line)
        })
    }

    /// The start of a function. A lambda has no name to go by, so it gets the line that passes it.
    pub(super) fn of_function(&self, call: &Call) -> Rc<Place> {
        let method = call.target.as_ref().zip(call.callable.method_name());
        let Some((target, name)) = method.filter(|(target, name)| target.has_method(name)) else {
            return self.of_await(&self.unknown);
        };
        let script = target.clone().try_cast::<Script>().ok().or_else(|| target.get_script());
        self.methods.get(&(script.as_ref().map(Gd::instance_id), name.clone()), || {
            let file = script.map_or_else(|| target.get_class(), |script| script.get_path());
            let at = self.of_await(&self.unknown);
            // An inner class has no path.
            let text = if file.is_empty() {
                format!("{name} ({})", at.label)
            } else {
                format!("{file}:{name}")
            };
            Place::new(text, at.file.clone(), at.line)
        })
    }
}
