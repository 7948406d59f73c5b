//! Groups that systems and commands can name.

use std::any::type_name;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::panic::Location;
use std::rc::Rc;

use bevy_ecs::prelude::*;
use framewise::Group;

use super::Tasks;

/// A [`Group`] that is kept in the world as non-send data, and is named by any type `L`.
///
/// [`Script::in_group`](crate::Script::in_group) creates it if it is missing. Through it a system can
/// pause its scripts, slow them, cancel them or give them a share of the budget. Removing it from
/// the world cancels them.
///
/// ```
/// # use {bevy_app::prelude::*, bevy_ecs::prelude::*, bevy_time::TimePlugin};
/// # use {framewise_bevy::prelude::*, std::time::Duration};
/// struct Ai;
///
/// App::new()
///     .add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }))
///     .init_non_send::<TaskGroup<Ai>>()
///     .add_systems(Startup, |ai: NonSend<TaskGroup<Ai>>| ai.set_min_share(0.3))
///     .run();
/// ```
///
/// # Real time
///
/// The plugin inserts `TaskGroup<Real>`, named by Bevy's [`Real`](bevy_time::Real). Its timers follow
/// the executor's clock, whatever `Time<Virtual>` does, as a pause menu needs. For a second such
/// group, give [`new`](Self::new) a child of that one.
pub struct TaskGroup<L> {
    group: Rc<Group>,
    label: PhantomData<fn() -> L>,
}

impl<L: 'static> TaskGroup<L> {
    /// Wraps a group that the game has made from the plugin's executor, for `App::insert_non_send`.
    ///
    /// That is how to nest one group in another. Its scripts start with the priority and the time
    /// slice of the spawner that made it.
    pub fn new(group: Group) -> Self {
        Self { group: Rc::new(group), label: PhantomData }
    }

    pub(super) fn get_or_init(world: &mut World) -> Rc<Group> {
        world.init_non_send::<Self>();
        world.non_send::<Self>().group.clone()
    }
}

impl<L: 'static> FromWorld for TaskGroup<L> {
    #[track_caller]
    fn from_world(world: &mut World) -> Self {
        Self::new(Tasks::of(world, Location::caller()).root.group())
    }
}

impl<L> Deref for TaskGroup<L> {
    type Target = Group;

    fn deref(&self) -> &Group {
        &self.group
    }
}

impl<L> fmt::Debug for TaskGroup<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskGroup").field(&type_name::<L>()).field(&self.group).finish()
    }
}
