//! Work on many entities, spread over frames.

mod despawn;

use std::future::ready;

use bevy_ecs::prelude::*;
use bevy_ecs::query::{ArchetypeFilter, QueryData, QueryFilter};
use framewise::{Loan, for_each_paced, paced};
use futures::future::FusedFuture;
use futures::{Stream, StreamExt, stream};

use crate::sealed::Sealed;
use despawn::Leaves;

/// Works through many entities inside the budget, over as many frames as that takes.
///
/// The game goes on between the steps, so entities come, go and change meanwhile. A visit lists those
/// that match at the call, and looks at each again when its turn comes. So each is visited once at
/// most, one that no longer matches is skipped, and one that began to match later is left out. Making
/// that list is one step, which copies 8 bytes for each entity.
///
/// # Panics
///
/// Each method does where [`Loan::with`] would.
pub trait WorldPaced: Sealed {
    /// Despawns `root` and all that are below it by `ChildOf`: each entity after its children, and the
    /// last child first, which is far cheaper than their own order.
    ///
    /// An entity that joins the hierarchy meanwhile goes too, and one that leaves it is spared. Those
    /// that are left are still drawn, and still run their scripts, so hide `root` first. Entities that
    /// another relationship despawns with one of these go in that one's step.
    ///
    /// ```
    /// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
    /// async fn unload(world: Loan<World>, level: Entity) -> Result {
    ///     world.despawn_paced(level).await;
    ///     Ok(())
    /// }
    /// ```
    ///
    /// # Cancel safety
    ///
    /// It never leaves half a hierarchy. If the future is dropped early, as when its script belongs to
    /// one of those entities, a task of `Normal` priority in no group does the rest.
    #[track_caller]
    fn despawn_paced(&self, root: Entity) -> impl FusedFuture<Output = ()> + Unpin + use<Self>;

    /// Calls `each` with the item of every entity that matches a query.
    ///
    /// It checks the budget for batches of entities, as [`for_each_paced`] does, so it suits items of
    /// like cost. The world is out of reach inside `each`.
    ///
    /// ```
    /// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
    /// #[derive(Component)]
    /// struct Height(f32);
    /// #[derive(Component)]
    /// struct Tree;
    ///
    /// async fn grow(world: Loan<World>) -> Result {
    ///     world.query_paced::<&mut Height, With<Tree>>(|mut height| height.0 += 0.1).await;
    ///     Ok(())
    /// }
    /// ```
    #[track_caller]
    fn query_paced<D: QueryData, F: ArchetypeFilter>(
        &self,
        each: impl FnMut(D::Item<'_, '_>),
    ) -> impl FusedFuture<Output = ()> + Unpin;

    /// Gives every entity that matches a filter, and checks the budget before each. Unlike
    /// [`query_paced`](Self::query_paced), it lets the loop reach the whole world, and await.
    ///
    /// ```
    /// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
    /// use futures::StreamExt;
    ///
    /// #[derive(Component)]
    /// struct Tree;
    /// #[derive(Component)]
    /// struct Fruit;
    ///
    /// async fn ripen(world: Loan<World>) -> Result {
    ///     let mut trees = world.entities_paced::<With<Tree>>();
    ///     while let Some(tree) = trees.next().await {
    ///         world.entity_mut(tree, |mut tree| _ = tree.with_child(Fruit))?;
    ///     }
    ///     Ok(())
    /// }
    /// ```
    #[track_caller]
    fn entities_paced<F: ArchetypeFilter>(
        &self,
    ) -> impl Stream<Item = Entity> + Unpin + use<Self, F>;
}

impl WorldPaced for Loan<World> {
    fn despawn_paced(&self, root: Entity) -> impl FusedFuture<Output = ()> + Unpin + use<> {
        for_each_paced(Leaves::of(self, root), drop)
    }

    fn query_paced<D: QueryData, F: ArchetypeFilter>(
        &self,
        mut each: impl FnMut(D::Item<'_, '_>),
    ) -> impl FusedFuture<Output = ()> + Unpin {
        let (mut query, entities) = self.with(list::<D, F>);
        for_each_paced(entities, move |entity| {
            self.with(|world| _ = query.get_mut(world, entity).map(&mut each));
        })
    }

    fn entities_paced<F: ArchetypeFilter>(&self) -> impl Stream<Item = Entity> + Unpin + use<F> {
        let ((mut query, entities), world) = (self.with(list::<Entity, F>), self.clone());
        // Outside `paced`, so that a long run of entities that have gone is not one step.
        paced(stream::iter(entities))
            .filter(move |&entity| ready(world.with(|world| query.get(world, entity).is_ok())))
    }
}

/// Makes a query, and lists the entities that it matches. It fetches none of their data.
fn list<D: QueryData, F: QueryFilter>(world: &mut World) -> (QueryState<D, F>, Vec<Entity>) {
    let query = world.query_filtered::<D, F>();
    let archetypes = || query.matched_archetypes().map(|id| world.archetypes()[id].entities());
    let mut entities = Vec::with_capacity(archetypes().map(<[_]>::len).sum());
    archetypes().for_each(|members| entities.extend(members.iter().map(|member| member.id())));
    (query, entities)
}
