//! What stands behind the `Tasks` singleton: a host that the scene tree ticks.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use framewise::{FrameReport, Instant, Phase};
use godot::classes::{Engine, SceneTree};
use godot::prelude::*;

use super::budget::Budget;
use super::coroutine::Coroutines;
use super::frame_task::PRIORITIES;
use super::place::Places;
use super::queue::Queue;
use super::singleton::Tasks;
use super::wait::{Listeners, Loads, Workers};
use crate::engine::monitors::Monitor;
use crate::engine::settings;
use crate::host::{FOR_EVER, Host, watch_pauses};

thread_local! {
    static RUNTIME: RefCell<Option<Rc<Runtime>>> = const { RefCell::new(None) };
}

pub(crate) struct Runtime {
    pub(crate) host: Rc<Host>,
    pub(super) budget: Budget,
    pub(super) physics_budget: Budget,
    pub(super) places: Places,
    pub(super) coroutines: Coroutines,
    pub(super) queues: [Queue; PRIORITIES.len()],
    pub(super) workers: Workers,
    pub(super) loads: Loads,
    pub(super) listeners: Listeners,
    /// Runs in each flush, for the tasks that wait for a job or a load.
    pub(super) flushing: Phase,
    /// The name of the signal that a suspended script awaits.
    pub(super) resumed: StringName,
    /// How many frames have begun.
    pub(super) frame: Cell<u64>,
    events: Cell<u64>,
    /// The tasks whose `ended` is yet to be emitted.
    ended: RefCell<Vec<Gd<Object>>>,
    last_frame: Cell<Measured>,
    attachment: RefCell<Option<Attachment>>,
}

#[derive(Clone, Copy, Default)]
struct Measured {
    elapsed: Duration,
    overrun: Duration,
    deferred: usize,
}

/// Everything through which the engine calls the runtime.
struct Attachment {
    ticks: [(Signal, Callable); 2],
    _monitors: [Monitor; 5],
}

impl Drop for Attachment {
    fn drop(&mut self) {
        self.ticks.iter().for_each(|(signal, tick)| signal.disconnect(tick));
    }
}

impl Runtime {
    pub(crate) fn try_get() -> Option<Rc<Self>> {
        RUNTIME.with_borrow(Option::clone)
    }

    pub(crate) fn get() -> Rc<Self> {
        Self::try_get().expect(
            "`Tasks` has not been started; call `framewise_godot::on_stage_init` from your `ExtensionLibrary`",
        )
    }

    pub(crate) fn start() {
        settings::register();
        let host = Host::new();
        let queued = host.spawner.with_name("Tasks.enqueue");
        let runtime = Rc::new(Self {
            budget: Budget::new(&settings::BUDGET),
            physics_budget: Budget::new(&settings::PHYSICS_BUDGET),
            places: Places::new(settings::TRACK_LINES.get()),
            coroutines: Coroutines::new(),
            queues: PRIORITIES.map(|priority| Queue::new(queued.with_priority(priority))),
            workers: Workers::default(),
            loads: Loads::default(),
            listeners: Listeners::default(),
            flushing: Phase::new(),
            resumed: "_resumed".into(),
            frame: Cell::default(),
            events: Cell::default(),
            ended: RefCell::default(),
            last_frame: Cell::default(),
            attachment: RefCell::default(),
            host,
        });
        RUNTIME.set(Some(runtime.clone()));
        // The tree is there already if the editor has just found the add-on, or reloads it.
        runtime.attach();
    }

    /// Has the scene tree tick the host, if there is a tree yet.
    pub(crate) fn attach(&self) {
        let tree =
            Engine::singleton().get_main_loop().and_then(|main| main.try_cast::<SceneTree>().ok());
        let (Some(mut tree), false) = (tree, self.attachment.borrow().is_some()) else { return };
        let mut root = tree.get_root().expect("a scene tree has a root").upcast::<Node>();
        if !Engine::singleton().is_editor_hint() {
            watch_pauses(&mut root, &self.host.owners);
        }
        let ticks = [
            (
                "process_frame",
                Callable::from_fn("tick", move |_| {
                    Self::get().run_frame(root.get_process_delta_time())
                }),
            ),
            ("physics_frame", Callable::from_fn("tick", |_| Self::get().run_physics())),
        ]
        .map(|(name, tick)| {
            // By name, or the `godot` crate warns whenever the editor unloads this library. What it
            // warns of, a connection that outlives its code, `Attachment` prevents.
            tree.call("connect", vslice![name, tick]);
            (Signal::from_object_signal(&tree, name), tick)
        });
        let last = || Self::get().last_frame.get();
        let _monitors = [
            Monitor::add("tick_ms", move || last().elapsed.as_secs_f64() * 1e3),
            Monitor::add("over_budget_ms", move || last().overrun.as_secs_f64() * 1e3),
            Monitor::add("deferred", move || last().deferred as f64),
            Monitor::add("nodes", || Self::get().host.owners.len() as f64),
            Monitor::add("jobs", || Self::get().outstanding() as f64),
        ];
        self.attachment.replace(Some(Attachment { ticks, _monitors }));
    }

    /// Ends every task and job, while scripts can still run.
    pub(crate) fn close(&self) {
        self.attachment.take();
        self.host.close();
        self.queues.iter().for_each(Queue::clear);
        self.workers.close();
        self.loads.wait();
        self.loads.collect();
        self.listeners.close();
        self.emit_ends();
    }

    /// Comes after GDScript's own end, which is what frees the last of the abandoned coroutines.
    pub(crate) fn stop() {
        Self::get().close();
        RUNTIME.take();
    }

    fn run_frame(&self, delta: f64) {
        let (start, budget) = (Instant::now(), self.budget.duration());
        self.frame.set(self.frame.get() + 1);
        self.collect();
        self.coroutines.release(8);
        let report = self.host.run_frame(delta, start, budget);
        self.last_frame.set(self.after_tick("", start, budget, &report));
    }

    fn run_physics(&self) {
        let (start, budget) = (Instant::now(), self.physics_budget.duration());
        let report = self.host.run_physics(start, budget);
        self.after_tick("a physics step in ", start, budget, &report);
    }

    fn after_tick(
        &self,
        kind: &str,
        start: Instant,
        budget: Duration,
        report: &FrameReport,
    ) -> Measured {
        let elapsed = start.elapsed();
        let before = elapsed.saturating_sub(report.elapsed);
        let overrun = elapsed.saturating_sub(budget);
        self.emit_ends();
        let is_crowded = before > budget / 2;
        if !report.overrun.is_zero() || (is_crowded && !overrun.is_zero()) {
            let mut text = format!("{kind}{report}");
            if is_crowded {
                let nodes = self.host.owners.len();
                text += &format!("; before it, checking jobs and {nodes} nodes took {before:.2?}");
            }
            Tasks::singleton().emit_signal("over_budget", vslice![text]);
        }
        Measured { elapsed, overrun, deferred: report.deferred }
    }

    /// Wakes the tasks whose jobs and loads have ended.
    fn collect(&self) {
        self.workers.collect();
        self.loads.collect();
    }

    fn outstanding(&self) -> usize {
        self.workers.len() + self.loads.len()
    }

    pub(super) fn flush(&self) {
        let Some(mut executor) = self.host.executor() else {
            return self.places.error(
                "Tasks.flush() cannot be called during a task's step. Await the other tasks there, or use Tasks.flush.call_deferred().",
            );
        };
        loop {
            self.host.owners.follow_all();
            // From inside a task, because a flush follows the wakes of its own turns.
            self.host.spawner.spawn(async { Self::get().collect() }).detach();
            executor.flush();
            // For the tasks that have their results but have yielded, which a flush leaves alone.
            let turns = executor.run_phase(&self.flushing, Instant::now() + FOR_EVER).polls;
            if turns == 0 && self.outstanding() == 0 {
                break;
            }
            self.workers.wait();
            self.loads.wait();
        }
        drop(executor);
        self.emit_ends();
    }

    /// Numbers the things that tasks wait for, so that `any` can tell which came first.
    pub(super) fn next_event(&self) -> u64 {
        self.events.replace(self.events.get() + 1)
    }

    /// Has a task's `ended` emitted after the tick, so that its handlers are no task's steps.
    pub(super) fn announce_end(&self, task: Gd<Object>) {
        self.ended.borrow_mut().push(task);
    }

    fn emit_ends(&self) {
        let tasks = self.ended.take();
        if !tasks.is_empty() {
            let ended = StringName::from("ended");
            tasks.into_iter().for_each(|mut task| _ = task.emit_signal(&ended, &[]));
        }
    }
}
