//! The `FrameTask` class. Its documentation is `help/FrameTask.xml`.

use std::rc::Rc;

use framewise::Priority;
use godot::prelude::*;

use super::Runtime;
use super::task::{Ending, Task};
use super::wait::{self, Fault, Outcome};
use crate::engine::call::Call;
use crate::engine::standing::Standing;

/// Every method takes `&self`, because scripts call back into a task while it runs them.
#[derive(GodotClass)]
#[class(init, tool)]
pub(super) struct FrameTask {
    #[var(get, set)]
    priority: PhantomVar<i64>,
    #[var(get, no_set)]
    state: PhantomVar<i64>,
    #[var(get, no_set, usage_flags = [NIL_IS_VARIANT])]
    result: PhantomVar<Variant>,
    /// `None` if it never started, or is from before a reload of this library.
    task: Option<Rc<Task>>,
    base: Base<RefCounted>,
}

/// In the order of the class's constants.
pub(super) const PRIORITIES: [Priority; 4] =
    [Priority::Low, Priority::Normal, Priority::High, Priority::Critical];

/// The constant that stands for `priority`.
pub(super) fn rank(priority: Priority) -> usize {
    PRIORITIES.iter().take_while(|&&other| other != priority).count()
}

/// Logs an error if `constant` is not a priority.
pub(super) fn priority(constant: i64) -> Option<Priority> {
    let priority = usize::try_from(constant).ok().and_then(|rank| PRIORITIES.get(rank).copied());
    if priority.is_none() {
        Runtime::get().places.error(&format!(
            "{constant} is not a priority. Use FrameTask.LOW, NORMAL, HIGH or CRITICAL."
        ));
    }
    priority
}

/// Logs an error if `callable` is not valid.
pub(super) fn valid(method: &str, callable: Callable) -> Option<Call> {
    wait::valid(method, callable).inspect_err(|fault| Runtime::get().places.error(fault)).ok()
}

#[godot_api]
impl FrameTask {
    #[constant]
    const LOW: i64 = 0;
    #[constant]
    pub(super) const NORMAL: i64 = 1;
    #[constant]
    const HIGH: i64 = 2;
    #[constant]
    const CRITICAL: i64 = 3;

    #[constant]
    const RUNNING: i64 = 0;
    #[constant]
    const PAUSED: i64 = 1;
    #[constant]
    const FINISHED: i64 = 2;
    #[constant]
    const CANCELLED: i64 = 3;
    #[constant]
    const FAILED: i64 = 4;

    #[signal]
    fn ended();

    #[signal(internal)]
    fn resumed(value: Variant);

    #[func]
    fn step(
        &self,
        #[opt(default = "")] label: StringName,
        #[opt(default = 0)] size: i64,
    ) -> Variant {
        let Some(task) = &self.task else { return self.never() };
        let places = &Runtime::get().places;
        let place = if label.is_empty() {
            places.of_await(&task.body)
        } else {
            places.of_step(&task.body, &label)
        };
        task.wait(place, || wait::step(size))
    }

    #[func]
    fn frame(&self) -> Variant {
        self.begin(|_| Ok(wait::frame()))
    }

    #[func]
    fn physics(&self) -> Variant {
        self.begin(|task| Ok(wait::physics(task.owner.clone())))
    }

    #[func]
    fn sleep(&self, seconds: f64) -> Variant {
        self.begin(|_| wait::sleep(seconds))
    }

    #[func]
    fn until(&self, condition: Callable) -> Variant {
        self.begin(|task| Ok(wait::until(task.owner.clone(), wait::valid("until", condition)?)))
    }

    #[func]
    fn wait(&self, thing: Variant) -> Variant {
        self.begin(|task| wait::one(task, &thing))
    }

    #[func]
    fn any(&self, things: AnyArray) -> Variant {
        self.begin(|task| wait::any(task, &things))
    }

    #[func]
    fn all(&self, things: AnyArray) -> Variant {
        self.begin(|task| wait::all(task, &things))
    }

    #[func]
    fn work(&self, job: Callable) -> Variant {
        self.begin(|task| wait::work(task, wait::valid("work", job)?))
    }

    #[func]
    fn load(&self, path: GString) -> Variant {
        self.begin(|task| Ok(wait::load(task, path)))
    }

    #[func]
    fn free_tree(&self, node: Option<Gd<Node>>) -> Variant {
        self.begin(|task| wait::free_tree(task, node))
    }

    #[func]
    fn on_end(&self, callback: Callable) {
        let Some(call) = valid("on_end", callback) else { return };
        match &self.task {
            Some(task) => task.on_end(call, Runtime::get().places.of_await(&task.body)),
            None => _ = call.call(None),
        }
    }

    #[func]
    fn cancel(&self) {
        self.task.as_ref().inspect(|task| task.stop(Ending::Cancelled));
    }

    #[func]
    fn is_done(&self) -> bool {
        self.task.as_ref().is_none_or(|task| task.ending().is_some())
    }

    #[func]
    fn _finish(&self, result: Variant) {
        self.task.as_ref().inspect(|task| task.finish(result));
    }

    #[func]
    fn get_priority(&self) -> i64 {
        self.task.as_ref().map_or(Self::NORMAL, |task| rank(task.priority()) as i64)
    }

    #[func]
    fn set_priority(&self, priority: i64) {
        if let (Some(task), Some(priority)) = (&self.task, self::priority(priority)) {
            task.set_priority(priority);
        }
    }

    #[func]
    fn get_state(&self) -> i64 {
        let Some(task) = &self.task else { return Self::FAILED };
        match task.ending() {
            None if task.owner.standing() == Standing::Processed => Self::RUNNING,
            None => Self::PAUSED,
            Some(Ending::Finished) => Self::FINISHED,
            Some(Ending::Cancelled) => Self::CANCELLED,
            Some(Ending::Failed) => Self::FAILED,
        }
    }

    #[func]
    fn get_result(&self) -> Variant {
        self.task.as_ref().map(|task| task.result()).unwrap_or_default()
    }
}

impl FrameTask {
    pub(super) fn spawn(node: &Gd<Node>, body: Call, priority: Priority) -> Gd<Self> {
        let (runtime, mut object) = (Runtime::get(), Self::new_gd());
        let (owner, place) =
            (runtime.host.owners.until_freed(node), runtime.places.of_function(&body));
        let task = Task::new(&object.clone().upcast(), owner, place, priority);
        object.bind_mut().task = Some(task.clone());
        task.start(body);
        object
    }

    /// Stands for a task that could not start, so that its caller can go on as with any other.
    pub(super) fn failed() -> Gd<Self> {
        let object = Self::new_gd();
        Runtime::get().announce_end(object.clone().upcast());
        object
    }

    pub(super) fn task(&self) -> Option<&Rc<Task>> {
        self.task.as_ref()
    }

    fn begin<F>(&self, begin: impl FnOnce(&Task) -> Result<F, Fault>) -> Variant
    where
        F: Future<Output = Outcome> + 'static,
    {
        let Some(task) = &self.task else { return self.never() };
        task.wait(Runtime::get().places.of_await(&task.body), || begin(task).map(Box::pin))
    }

    fn never(&self) -> Variant {
        let runtime = Runtime::get();
        runtime.places.error(
            "This FrameTask is not running. Use the one that Tasks.spawn() passes to a body.",
        );
        Signal::from_object_signal(&self.to_gd(), &runtime.resumed).to_variant()
    }
}
