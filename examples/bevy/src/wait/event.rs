//! Passing an entity's observer events on to tasks.
//!
//! Each kind of event has one global observer. An observer on the entity would not do: `retain`
//! despawns those, and the wait would never end.

use std::any::{Any, TypeId};
use std::collections::HashSet;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::event::EventPattern;
use bevy_ecs::prelude::*;
use framewise::Broadcast;

use crate::anchor::Anchor;
use crate::missing::What;

#[derive(Default)]
pub(super) struct Watched {
    /// The patterns that have their observer.
    observed: HashSet<TypeId>,
    /// A `Source<E>` for each pattern that has been waited for on the entity.
    sources: EntityHashMap<Vec<Box<dyn Any>>>,
}

/// Typed by the pattern, as `Add<A>` and `Add<B>` have the same event.
struct Source<E: EventPattern<Event: Clone>>(Broadcast<E::Event>);

impl Watched {
    fn find<E: EventPattern<Event: Clone>>(&self, entity: Entity) -> Option<&Broadcast<E::Event>> {
        let sources = self.sources.get(&entity)?;
        sources.iter().find_map(|source| source.downcast_ref::<Source<E>>()).map(|it| &it.0)
    }
}

pub(super) fn source<E>(world: &mut World, entity: Entity) -> Result<Broadcast<E::Event>, What>
where
    E: EventPattern<Event: EntityEvent + Clone>,
{
    if let Some(source) = world.non_send::<Watched>().find::<E>(entity) {
        return Ok(source.clone());
    }
    if world.non_send_mut::<Watched>().observed.insert(TypeId::of::<E>()) {
        world.add_observer(|event: On<E>, watched: NonSend<Watched>| {
            if let Some(source) = watched.find::<E>(event.event().event_target()) {
                source.emit(event.event().clone());
            }
        });
    }
    world.get_entity_mut(entity).or(Err(What::Entity(entity)))?.insert_if_new(Anchor);
    let source = Broadcast::new();
    let mut watched = world.non_send_mut::<Watched>();
    watched.sources.entry(entity).or_default().push(Box::new(Source::<E>(source.clone())));
    Ok(source)
}

/// Drops the entity's sources, which ends their waits and streams.
pub(crate) fn end_events_of(world: &mut World, entity: Entity) {
    world.non_send_mut::<Watched>().sources.remove(&entity);
}
