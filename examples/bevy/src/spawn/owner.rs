//! An entity's tasks, which pause and end with it.

use std::rc::{Rc, Weak};

use bevy_app::App;
use bevy_ecs::component::{ComponentId, ComponentIdFor};
use bevy_ecs::entity_disabling::DefaultQueryFilters;
use bevy_ecs::event::EventPattern;
use bevy_ecs::prelude::*;
use framewise::{Group, Spawner};

use super::Tasks;
use super::slot::Slots;
use crate::anchor::Anchor;

/// Marks an entity that owns tasks. Removing it by name cancels them, as despawning does.
///
/// `retain` and `clear` cancel nothing: the tasks run on, and this component is put back.
#[derive(Component, Debug)]
pub struct OwnsTasks;

/// What one entity owns. Dropping it cancels the tasks.
#[derive(Default)]
pub(crate) struct Owner {
    /// One group below each `TaskGroup` that the entity's scripts are in; `None` is the root.
    groups: Vec<(Option<Weak<Group>>, Group)>,
    slots: Slots,
    disabled: bool,
}

impl Owner {
    pub(super) fn slots(&mut self) -> &mut Slots {
        &mut self.slots
    }

    pub(super) fn spawner(&mut self, root: &Spawner, parent: Option<&Rc<Group>>) -> Spawner {
        // A `TaskGroup` that was removed has taken its children with it.
        self.groups.retain(|(above, _)| above.as_ref().is_none_or(|it| it.strong_count() > 0));
        let known = self
            .groups
            .iter()
            .find(|(above, _)| above.as_ref().map(Weak::as_ptr) == parent.map(Rc::as_ptr));
        if let Some((_, group)) = known {
            return group.spawner();
        }
        let group = parent.map_or_else(|| root.group(), |parent| parent.spawner().group());
        if self.disabled {
            group.pause();
        }
        let spawner = group.spawner();
        self.groups.push((parent.map(Rc::downgrade), group));
        spawner
    }

    fn set_disabled(&mut self, disabled: bool) {
        if std::mem::replace(&mut self.disabled, disabled) != disabled {
            let change = if disabled { Group::pause } else { Group::resume };
            self.groups.iter().for_each(|(_, group)| change(group));
        }
    }
}

/// The disabling components that have observers. A game may register its own after the plugin is
/// built, so they are added as tasks start.
#[derive(Resource, Default)]
struct Disablers(Vec<ComponentId>);

pub(super) fn build(app: &mut App) {
    app.init_resource::<Disablers>().add_observer(cancel_when_unmarked);
}

/// Makes `entity` an owner of tasks, unless it has despawned.
pub(super) fn adopt(world: &mut World, entity: Entity) -> Option<&mut Owner> {
    observe_new_disablers(world);
    world.get_entity_mut(entity).ok()?.insert_if_new((OwnsTasks, Anchor));
    let disabled = is_disabled(world, entity)?;
    let owner = world.non_send_mut::<Tasks>().into_inner().groups.entry(entity).or_default();
    owner.set_disabled(disabled);
    Some(owner)
}

pub(crate) fn cancel_tasks_of(world: &mut World, entity: Entity) {
    world.non_send_mut::<Tasks>().groups.remove(&entity);
}

/// Puts back the mark that `retain` or `clear` took from an owner.
pub(crate) fn restore_mark(entity: &mut EntityWorldMut) {
    if entity.world().non_send::<Tasks>().groups.contains_key(&entity.id()) {
        entity.insert_if_new(OwnsTasks);
    }
}

/// An observer runs during the despawn itself, so no task ever finds its own entity missing in a
/// later step, even if another task despawned it in the same tick.
fn cancel_when_unmarked(
    removal: On<Remove<OwnsTasks>>,
    anchor: ComponentIdFor<Anchor>,
    mut tasks: NonSendMut<Tasks>,
) {
    // Only a wholesale removal leaves the entity alive and takes the anchor too.
    if removal.trigger().new_archetype.is_none_or(|left| left.contains(anchor.get())) {
        tasks.groups.remove(&removal.entity);
    }
}

fn is_disabled(world: &World, entity: Entity) -> Option<bool> {
    let entity = world.get_entity(entity).ok()?;
    Some(world.resource::<Disablers>().0.iter().any(|&id| entity.contains_id(id)))
}

fn observe_new_disablers(world: &mut World) {
    let Some(filters) = world.get_resource::<DefaultQueryFilters>() else { return };
    let known = &world.resource::<Disablers>().0;
    let new: Vec<_> = filters.disabling_ids().filter(|id| !known.contains(id)).collect();
    for id in new {
        world.resource_mut::<Disablers>().0.push(id);
        world.spawn(Observer::new(follow_disabling::<Add<()>>).with_component(id));
        world.spawn(Observer::new(follow_disabling::<Remove<()>>).with_component(id));
    }
}

fn follow_disabling<E: EventPattern<Event: EntityEvent>>(
    change: On<E>,
    owners: NonSend<Tasks>,
    mut commands: Commands,
) {
    let entity = change.event().event_target();
    if !owners.groups.contains_key(&entity) {
        return;
    }
    // A component that is being removed is still there, so look once the change is complete.
    commands.queue(move |world: &mut World| {
        if let Some(disabled) = is_disabled(world, entity)
            && let Some(owner) = world.non_send_mut::<Tasks>().groups.get_mut(&entity)
        {
            owner.set_disabled(disabled);
        }
    });
}
