//! Hearing that an entity has despawned, in a way that `retain` and `clear` cannot break.

use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;

use crate::{spawn, wait};

/// On each entity that has owned a task, or whose events a task has waited for.
///
/// A game cannot name it, so it goes only with the entity or with a wholesale removal. After the
/// second kind it is put back.
#[derive(Component)]
#[component(storage = "SparseSet", on_remove = settle)]
pub(crate) struct Anchor;

/// Bevy applies the command before the despawn or the removal returns. By then the entity's last
/// events have been triggered.
fn settle(mut world: DeferredWorld, HookContext { entity, .. }: HookContext) {
    world.commands().queue(move |world: &mut World| match world.get_entity_mut(entity) {
        Ok(mut entity) => spawn::restore_mark(entity.insert(Anchor)),
        Err(_) => {
            spawn::cancel_tasks_of(world, entity);
            wait::end_events_of(world, entity);
        }
    });
}
