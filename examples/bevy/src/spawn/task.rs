//! The short way to give an entity a task.

use std::panic::Location;

use bevy_ecs::prelude::*;
use framewise::Loan;

use super::Tasks;
use super::name::default_name;

/// Starts tasks that belong to an entity, have the default settings and return nothing.
///
/// [`SpawnEntityScript`](crate::SpawnEntityScript) adds settings and `?`.
pub trait SpawnTask {
    /// Runs what `make` returns until it ends or the entity despawns. Tasks that it spawns belong
    /// to the entity too. Reports name the task after `make`, and give the line of this call.
    ///
    /// `make` is called in the task's first step.
    ///
    /// # Panics
    ///
    /// If the app has no [`FramewisePlugin`](crate::FramewisePlugin).
    #[track_caller]
    fn spawn_task<M, F>(&mut self, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = ()> + 'static;
}

impl SpawnTask for EntityWorldMut<'_> {
    fn spawn_task<M, F>(&mut self, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = ()> + 'static,
    {
        start(self, Location::caller(), make);
        self
    }
}

impl SpawnTask for EntityCommands<'_> {
    fn spawn_task<M, F>(&mut self, make: M) -> &mut Self
    where
        M: FnOnce(Loan<World>, Entity) -> F + Send + 'static,
        F: Future<Output = ()> + 'static,
    {
        let at = Location::caller();
        self.queue(move |mut entity: EntityWorldMut| start(&mut entity, at, make))
    }
}

fn start<M, F>(entity: &mut EntityWorldMut, at: &'static Location<'static>, make: M)
where
    M: FnOnce(Loan<World>, Entity) -> F + 'static,
    F: Future<Output = ()> + 'static,
{
    let me = entity.id();
    entity.world_scope(|world| {
        let loan = Tasks::of(world, at).loan();
        if let Some(spawner) = Tasks::spawner(world, Some(me), None, at) {
            let task = async move { make(loan, me).await };
            spawner.with_name(default_name::<M, F>()).spawn(task).detach();
        }
    });
}
