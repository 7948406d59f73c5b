//! The `Tasks` singleton. Its documentation is `help/Tasks.xml`.

use godot::prelude::*;

use super::Runtime;
use super::frame_task::{self, FrameTask, rank, valid};

/// Every method takes `&self`, because tasks call back into it during `flush`.
#[derive(GodotClass)]
#[class(init, singleton)]
pub(super) struct Tasks {
    #[var(get, set)]
    budget_ms: PhantomVar<f64>,
    #[var(get, set)]
    physics_budget_ms: PhantomVar<f64>,
    base: Base<Object>,
}

#[godot_api]
impl Tasks {
    #[signal]
    fn over_budget(report: GString);

    #[func]
    fn spawn(
        &self,
        owner: Option<Gd<Node>>,
        body: Callable,
        #[opt(default = FrameTask::NORMAL)] priority: i64,
    ) -> Gd<FrameTask> {
        if owner.is_none() {
            Runtime::get().places.error(
                "spawn() needs a node to own the task. For one that lasts as long as the game, pass get_tree().root.",
            );
        }
        match (owner, valid("spawn", body), frame_task::priority(priority)) {
            (Some(owner), Some(body), Some(priority)) => FrameTask::spawn(&owner, body, priority),
            _ => FrameTask::failed(),
        }
    }

    #[func]
    fn enqueue(&self, work: Callable, #[opt(default = FrameTask::NORMAL)] priority: i64) {
        if let (Some(call), Some(priority)) =
            (valid("enqueue", work), frame_task::priority(priority))
        {
            let runtime = Runtime::get();
            let place = runtime.places.of_function(&call);
            runtime.queues[rank(priority)].push(call, place);
        }
    }

    #[func]
    fn flush(&self) {
        Runtime::get().flush();
    }

    #[func]
    fn cost_table(&self) -> GString {
        GString::from(&Runtime::get().host.spawner.cost_table().to_string())
    }

    #[func]
    fn get_budget_ms(&self) -> f64 {
        Runtime::get().budget.milliseconds()
    }

    #[func]
    fn set_budget_ms(&self, milliseconds: f64) {
        let runtime = Runtime::get();
        runtime.budget.set(milliseconds).unwrap_or_else(|fault| runtime.places.error(&fault));
    }

    #[func]
    fn get_physics_budget_ms(&self) -> f64 {
        Runtime::get().physics_budget.milliseconds()
    }

    #[func]
    fn set_physics_budget_ms(&self, milliseconds: f64) {
        let runtime = Runtime::get();
        runtime
            .physics_budget
            .set(milliseconds)
            .unwrap_or_else(|fault| runtime.places.error(&fault));
    }
}
