//! Resources that load on Godot's threads.

use std::cell::RefCell;

use futures::channel::oneshot;
use godot::classes::ResourceLoader;
use godot::global::Error;
use godot::prelude::*;

use super::{Outcome, delivered};
use crate::script::Runtime;
use crate::script::task::Task;

/// `ResourceLoader.THREAD_LOAD_IN_PROGRESS`. The `godot` crate binds threaded loading only for
/// libraries that run on other threads themselves, so it is called by name.
const IN_PROGRESS: i64 = 1;

/// Godot keeps a request until its result is taken, so a load stays listed even if its task has gone.
struct Load {
    path: GString,
    resource: Option<Variant>,
    result: oneshot::Sender<Variant>,
}

#[derive(Default)]
pub(crate) struct Loads(RefCell<Vec<Load>>);

fn ask(method: &str, path: &GString) -> Variant {
    ResourceLoader::singleton().call(method, vslice![*path])
}

/// A missing file gives null and an error, as `load` does, and the task goes on.
pub(crate) fn load(task: &Task, path: GString) -> impl Future<Output = Outcome> + use<> {
    let runtime = Runtime::get();
    let place = runtime.places.of_await(&task.body);
    let (result, receiver) = oneshot::channel();
    if ResourceLoader::singleton().exists(&path)
        && ask("load_threaded_request", &path).to::<Error>() == Error::OK
    {
        runtime.loads.0.borrow_mut().push(Load { path: path.clone(), resource: None, result });
    }
    async move {
        let resource = delivered(receiver).await;
        if resource.is_nil() {
            place.error(&format!("load() could not load \"{path}\"."));
        }
        Ok(resource)
    }
}

impl Loads {
    pub(crate) fn len(&self) -> usize {
        self.0.borrow().len()
    }

    /// Wakes the tasks whose loads have ended.
    pub(crate) fn collect(&self) {
        self.take_if(|path| ask("load_threaded_get_status", path).to::<i64>() != IN_PROGRESS);
        let ended: Vec<_> =
            self.0.borrow_mut().extract_if(.., |load| load.resource.is_some()).collect();
        for load in ended {
            _ = load.result.send(load.resource.unwrap_or_default());
        }
    }

    /// Blocks until every load has ended.
    pub(crate) fn wait(&self) {
        self.take_if(|_| true);
    }

    fn take_if(&self, is_due: impl Fn(&GString) -> bool) {
        // Taking a resource can run its scripts, so the list is not borrowed meanwhile.
        let mut loads = self.0.take();
        for load in loads.iter_mut().filter(|load| load.resource.is_none() && is_due(&load.path)) {
            load.resource = Some(ask("load_threaded_get", &load.path));
        }
        self.0.borrow_mut().splice(..0, loads);
    }
}
