//! A script's settings, and how it starts.

use std::borrow::Cow;
use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::error::Severity;
use bevy_ecs::prelude::*;
use framewise::{Group, Loan, Priority};
use futures::FutureExt;

use super::slot::Outcome;
use super::{TaskGroup, Tasks};

/// The settings of a script: a task that returns Bevy's `Result`, and so can use `?`.
///
/// ```
/// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
/// # async fn flee(_: Loan<World>, _: Entity) -> Result { Ok(()) }
/// struct Ai;
///
/// fn scare(commands: &mut Commands, guard: Entity) {
///     let script = Script::new().with_priority(Priority::High).in_group::<Ai>().in_slot("move");
///     commands.entity(guard).spawn_script(script, flee);
/// }
/// ```
///
/// An error ends that script alone. Like a panic, it goes to the executor's
/// [failure hook](framewise::Builder::on_failure), unless its severity is `Ignore`. The default
/// hook writes it to Bevy's log.
#[derive(Clone, Debug, Default)]
#[must_use = "a `Script` does nothing until it is given to `spawn_script`"]
pub struct Script {
    name: Option<Cow<'static, str>>,
    priority: Option<Priority>,
    group: Option<fn(&mut World) -> Rc<Group>>,
    slot: Option<&'static str>,
}

impl Script {
    /// The defaults: named after its function, at `Normal` priority, in no group and no slot.
    ///
    /// A closure is named after the `async fn` that it calls, or else the function that it stands in.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the script in reports and traces.
    pub fn with_name(self, name: impl Into<Cow<'static, str>>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Sets the priority of the script, which the tasks and jobs that it starts inherit, up to `High`.
    pub fn with_priority(self, priority: Priority) -> Self {
        Self { priority: Some(priority), ..self }
    }

    /// Puts the script in [`TaskGroup<L>`]. An entity's script still belongs to the entity too:
    /// either can pause or cancel it.
    ///
    /// `in_group::<Real>()` runs the script on real time.
    #[doc(alias = "real_time")]
    pub fn in_group<L: 'static>(self) -> Self {
        Self { group: Some(TaskGroup::<L>::get_or_init), ..self }
    }

    /// Puts the script in a slot, where it replaces any script that is there.
    ///
    /// The old one is cancelled at once, and the new one takes its first step only when the old
    /// one's destructors have run. `cancel_slot` cancels it with no successor. Each entity has its
    /// own slots, and so has the world.
    #[doc(alias = "replace")]
    pub fn in_slot(self, slot: &'static str) -> Self {
        Self { slot: Some(slot), ..self }
    }

    /// Starts what `make` returns. `function` is the name to use if the game gave none.
    pub(super) fn start<F: Future<Output = Result> + 'static>(
        self,
        world: &mut World,
        owner: Option<Entity>,
        function: &'static str,
        at: &'static Location<'static>,
        make: impl FnOnce(Loan<World>) -> F,
    ) {
        let loan = Tasks::of(world, at).loan();
        // Now, and not in the first step, which may be frames away: what `make` listens to, it must
        // hear from the spawn on.
        let script = loan.lend(world, || make(loan.clone())).map(outcome);

        let group = self.group.map(|get| get(world));
        let Some(spawner) = Tasks::spawner(world, owner, group.as_ref(), at) else { return };
        let mut spawner = spawner.with_name(self.name.unwrap_or(function.into()));
        if let Some(priority) = self.priority {
            spawner = spawner.with_priority(priority);
        }

        let Some(slot) = self.slot else { return spawner.spawn(script).detach_and_report() };
        let slots = Tasks::of(world, at).slots(owner).expect("the spawner's owner has slots");
        slots.replace(slot, &spawner, |tenant| {
            script.inspect(move |outcome| {
                if outcome.is_err() {
                    loan.try_with(|world| {
                        Tasks::of(world, at).slots(owner).map(|it| it.report(tenant))
                    });
                }
            })
        });
    }
}

fn outcome(result: Result) -> Outcome {
    match result {
        Err(error) if error.severity() != Severity::Ignore => {
            Err(error.to_string().trim_end().to_owned())
        }
        _ => Ok(()),
    }
}
