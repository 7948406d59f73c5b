//! Short ways to reach one component, resource or entity.

use std::any::type_name;

use bevy_ecs::component::Mutable;
use bevy_ecs::prelude::*;
use framewise::Loan;

use crate::missing::{Missing, What, look_up};
use crate::sealed::Sealed;

/// Reaches one thing in the world that a script was given. The closure's argument names its type.
///
/// ```
/// # use {bevy_ecs::prelude::*, framewise_bevy::prelude::*};
/// #[derive(Component)]
/// struct Coins(u32);
/// #[derive(Resource)]
/// struct Bank(u32);
///
/// async fn deposit(world: Loan<World>, me: Entity) -> Result {
///     let coins = world.get(me, |coins: &Coins| coins.0)?;
///     world.resource_mut(|bank: &mut Bank| bank.0 += coins)?;
///     world.entity_mut(me, |mut me| _ = me.remove::<Coins>())?;
///     Ok(())
/// }
/// ```
///
/// For anything else, such as a query or two borrows at once, [`Loan::with`] gives `&mut World`.
///
/// # Errors
///
/// Each method gives [`Missing`] if the thing is not there. It does the same if the world is out of
/// reach: inside another such closure, or in a destructor that runs as the app is dropped.
pub trait WorldAccess: Sealed {
    /// Calls `f` with a component of `entity`.
    #[track_caller]
    fn get<C: Component, R>(&self, entity: Entity, f: impl FnOnce(&C) -> R) -> Result<R, Missing>;

    /// Calls `f` with a component of `entity`, and marks it as changed.
    #[track_caller]
    fn get_mut<C: Component<Mutability = Mutable>, R>(
        &self,
        entity: Entity,
        f: impl FnOnce(&mut C) -> R,
    ) -> Result<R, Missing>;

    /// Calls `f` with a resource.
    #[track_caller]
    fn resource<T: Resource, R>(&self, f: impl FnOnce(&T) -> R) -> Result<R, Missing>;

    /// Calls `f` with a resource, and marks it as changed.
    #[track_caller]
    fn resource_mut<T: Resource<Mutability = Mutable>, R>(
        &self,
        f: impl FnOnce(&mut T) -> R,
    ) -> Result<R, Missing>;

    /// Calls `f` with the whole entity, to insert, remove, trigger or despawn.
    #[track_caller]
    fn entity_mut<R>(
        &self,
        entity: Entity,
        f: impl FnOnce(EntityWorldMut<'_>) -> R,
    ) -> Result<R, Missing>;
}

impl WorldAccess for Loan<World> {
    fn get<C: Component, R>(&self, entity: Entity, f: impl FnOnce(&C) -> R) -> Result<R, Missing> {
        look_up(self, |world| {
            let found = world.get_entity(entity).or(Err(What::Entity(entity)))?;
            found.get().map(f).ok_or(What::Component(entity, type_name::<C>()))
        })
    }

    fn get_mut<C: Component<Mutability = Mutable>, R>(
        &self,
        entity: Entity,
        f: impl FnOnce(&mut C) -> R,
    ) -> Result<R, Missing> {
        look_up(self, |world| {
            let mut found = world.get_entity_mut(entity).or(Err(What::Entity(entity)))?;
            let component =
                found.get_mut::<C>().ok_or(What::Component(entity, type_name::<C>()))?;
            Ok(f(component.into_inner()))
        })
    }

    fn resource<T: Resource, R>(&self, f: impl FnOnce(&T) -> R) -> Result<R, Missing> {
        look_up(self, |world| world.get_resource().map(f).ok_or(What::Resource(type_name::<T>())))
    }

    fn resource_mut<T: Resource<Mutability = Mutable>, R>(
        &self,
        f: impl FnOnce(&mut T) -> R,
    ) -> Result<R, Missing> {
        look_up(self, |world| {
            let resource = world.get_resource_mut::<T>().ok_or(What::Resource(type_name::<T>()))?;
            Ok(f(resource.into_inner()))
        })
    }

    fn entity_mut<R>(
        &self,
        entity: Entity,
        f: impl FnOnce(EntityWorldMut<'_>) -> R,
    ) -> Result<R, Missing> {
        look_up(self, |world| world.get_entity_mut(entity).map(f).or(Err(What::Entity(entity))))
    }
}
