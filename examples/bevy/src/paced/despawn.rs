//! Taking a hierarchy apart, one leaf at a time.

use std::iter;
use std::panic::Location;

use bevy_ecs::prelude::*;
use framewise::{Loan, Spawner, for_each_paced};

use crate::spawn::Tasks;

/// Despawns one entity for each item.
pub(super) struct Leaves {
    world: Loan<World>,
    root: Entity,
    /// Starts a task for what is left when this is dropped. That task has none itself, or dropping
    /// the executor would never end.
    successor: Option<Spawner>,
}

impl Leaves {
    #[track_caller]
    pub(super) fn of(world: &Loan<World>, root: Entity) -> Self {
        let spawner = world.with(|world| world.non_send::<Tasks>().root.with_name("despawn_paced"));
        Self {
            world: world.clone(),
            root,
            successor: Some(spawner.with_location(Location::caller())),
        }
    }
}

impl Iterator for Leaves {
    type Item = ();

    fn next(&mut self) -> Option<()> {
        let despawned = self.world.with(|world| {
            let leaf = last_leaf(world, self.root)?;
            world.get_entity_mut(leaf).ok().map(|leaf| leaf.despawn())
        });
        self.successor.take_if(|_| despawned.is_none());
        despawned
    }
}

impl Drop for Leaves {
    fn drop(&mut self) {
        if let Some(spawner) = self.successor.take() {
            let rest = Self { world: self.world.clone(), root: self.root, successor: None };
            spawner.spawn(for_each_paced(rest, drop)).detach();
        }
    }
}

/// It starts from the root each time, as the game may have moved any branch since the last. Bevy looks
/// for a child from the end of its parent's list, so the last is the cheapest to remove.
fn last_leaf(world: &World, root: Entity) -> Option<Entity> {
    let last_child = |parent: &EntityRef| {
        // Bevy allows a ring of parents, and one that can be reached from the root passes through it.
        let child = *parent.get::<Children>()?.last().filter(|&&child| child != root)?;
        world.get_entity(child).ok()
    };
    iter::successors(world.get_entity(root).ok(), last_child).last().map(|leaf| leaf.id())
}
