//! The table of what owns which tasks.

use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use framewise::{Group, Loan, Spawner};

use super::owner::{self, Owner};
use super::slot::Slots;

/// Kept apart from the executor, which is out of the world while it ticks, so that a task can start
/// tasks and despawn entities too.
pub(crate) struct Tasks {
    pub(crate) root: Spawner,
    world: Loan<World>,
    pub(crate) groups: EntityHashMap<Owner>,
    /// For scripts that belong to no entity.
    slots: Slots,
}

impl Tasks {
    pub(super) fn new(root: Spawner) -> Self {
        Self { root, world: Loan::new(), groups: EntityHashMap::new(), slots: Slots::default() }
    }

    /// The table, for a call at `at` that may have been deferred, and so must name its own line.
    pub(super) fn of<'w>(world: &'w mut World, at: &Location<'_>) -> &'w mut Self {
        match world.get_non_send_mut::<Self>() {
            Some(tasks) => tasks.into_inner(),
            None => panic!("{at}: add `FramewisePlugin` before any task"),
        }
    }

    pub(crate) fn loan(&self) -> Loan<World> {
        self.world.clone()
    }

    /// The slots of an entity that owns tasks, or those of no entity.
    pub(super) fn slots(&mut self, owner: Option<Entity>) -> Option<&mut Slots> {
        match owner {
            Some(entity) => self.groups.get_mut(&entity).map(Owner::slots),
            None => Some(&mut self.slots),
        }
    }

    /// A spawner for tasks that belong to `owner` and to `group`, and are reported at `at`.
    ///
    /// It is `None` if the owner has despawned.
    pub(super) fn spawner(
        world: &mut World,
        owner: Option<Entity>,
        group: Option<&Rc<Group>>,
        at: &'static Location<'static>,
    ) -> Option<Spawner> {
        let root = Self::of(world, at).root.clone();
        let spawner = match owner {
            Some(entity) => owner::adopt(world, entity)?.spawner(&root, group),
            None => group.map_or(root, |group| group.spawner()),
        };
        Some(spawner.with_location(at))
    }
}
