//! Scripts from `World`, `Commands` and their entities.

use std::panic::Location;

use bevy_ecs::prelude::*;
use framewise::Loan;

use super::name::default_name;
use super::{Script, Tasks};
use crate::sealed::Sealed;

/// Starts scripts that belong to no entity, from `World` or `Commands`.
///
/// ```
/// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
/// # async fn intro(_: Loan<World>) -> Result { Ok(()) }
/// fn play_intro(mut commands: Commands) {
///     commands.spawn_script(Script::new().in_slot("cutscene"), intro);
/// }
///
/// fn skip(mut commands: Commands) {
///     commands.cancel_slot("cutscene");
/// }
/// ```
pub trait SpawnScript: Sealed {
    /// Runs what `make` returns until it ends or is cancelled. Reports give the line of this call.
    ///
    /// `make` is called at once, or when the command is applied, with the world lent. The future's
    /// first step comes when the budget allows. So a wait that `make` creates before its `async`
    /// block misses nothing, however late that step is. `make` runs outside the budget and outside
    /// the new task, so it should do little else.
    ///
    /// # Panics
    ///
    /// If the app has no [`FramewisePlugin`](crate::FramewisePlugin).
    #[track_caller]
    fn spawn_script<M, F>(&mut self, script: Script, make: M)
    where
        M: FnOnce(Loan<World>) -> F + Send + 'static,
        F: Future<Output = Result> + 'static;

    /// Cancels the script in one of the world's [slots](Script::in_slot), if there is one.
    fn cancel_slot(&mut self, slot: &'static str);
}

/// Starts scripts that belong to an entity, from `EntityWorldMut` or `EntityCommands`.
///
/// They are paused while the entity is disabled, and cancelled when it despawns. So are the tasks
/// that they spawn.
pub trait SpawnEntityScript: Sealed {
    /// Like [`SpawnScript::spawn_script`], and `make` is given the entity too.
    #[track_caller]
    fn spawn_script<M, F>(&mut self, script: Script, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = Result> + 'static;

    /// Cancels the script in one of the entity's [slots](Script::in_slot), if there is one.
    ///
    /// Tasks that the script has detached run on, as they belong to the entity.
    fn cancel_slot(&mut self, slot: &'static str) -> &mut Self;
}

impl SpawnScript for World {
    fn spawn_script<M, F>(&mut self, script: Script, make: M)
    where
        M: FnOnce(Loan<World>) -> F + Send + 'static,
        F: Future<Output = Result> + 'static,
    {
        script.start(self, None, default_name::<M, F>(), Location::caller(), make);
    }

    fn cancel_slot(&mut self, slot: &'static str) {
        cancel(self, None, slot);
    }
}

impl SpawnScript for Commands<'_, '_> {
    fn spawn_script<M, F>(&mut self, script: Script, make: M)
    where
        M: FnOnce(Loan<World>) -> F + Send + 'static,
        F: Future<Output = Result> + 'static,
    {
        let at = Location::caller();
        self.queue(move |world: &mut World| {
            script.start(world, None, default_name::<M, F>(), at, make)
        });
    }

    fn cancel_slot(&mut self, slot: &'static str) {
        self.queue(move |world: &mut World| cancel(world, None, slot));
    }
}

impl SpawnEntityScript for EntityWorldMut<'_> {
    fn spawn_script<M, F>(&mut self, script: Script, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = Result> + 'static,
    {
        start_on(self, script, Location::caller(), make);
        self
    }

    fn cancel_slot(&mut self, slot: &'static str) -> &mut Self {
        let entity = self.id();
        self.world_scope(|world| cancel(world, Some(entity), slot));
        self
    }
}

impl SpawnEntityScript for EntityCommands<'_> {
    fn spawn_script<M, F>(&mut self, script: Script, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = Result> + 'static,
    {
        let at = Location::caller();
        self.queue(move |mut entity: EntityWorldMut| start_on(&mut entity, script, at, make))
    }

    fn cancel_slot(&mut self, slot: &'static str) -> &mut Self {
        // Not an entity command, which would fail if a despawn had cancelled the script first.
        let entity = self.id();
        self.commands().queue(move |world: &mut World| cancel(world, Some(entity), slot));
        self
    }
}

fn start_on<M, F>(
    entity: &mut EntityWorldMut,
    script: Script,
    at: &'static Location<'static>,
    make: M,
) where
    M: FnOnce(Loan<World>, Entity) -> F,
    F: Future<Output = Result> + 'static,
{
    let me = entity.id();
    entity.world_scope(|world| {
        script.start(world, Some(me), default_name::<M, F>(), at, |loan| make(loan, me));
    });
}

fn cancel(world: &mut World, owner: Option<Entity>, slot: &str) {
    let tasks = world.get_non_send_mut::<Tasks>();
    if let Some(slots) = tasks.and_then(|tasks| tasks.into_inner().slots(owner)) {
        slots.cancel(slot);
    }
}
