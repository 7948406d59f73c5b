//! Async gameplay scripts for Bevy that keep each frame's deadline.
//!
//! [`FramewisePlugin`] runs a [`framewise`] executor inside a budget, and lends `&mut World` to its
//! tasks. The package's README is a tour.
//!
//! ```
//! # use {bevy_app::prelude::*, bevy_ecs::prelude::*, bevy_time::TimePlugin};
//! use framewise_bevy::prelude::*;
//! use std::time::Duration;
//!
//! #[derive(Component)]
//! struct Health(u32);
//!
//! async fn regenerate(world: Loan<World>, me: Entity) -> Result {
//!     loop {
//!         framewise::sleep(Duration::from_secs(1)).await;
//!         world.get_mut(me, |health: &mut Health| health.0 += 1)?;
//!     }
//! }
//!
//! App::new()
//!     .add_plugins((TimePlugin, FramewisePlugin { budget: Duration::from_millis(2) }))
//!     .add_systems(Startup, |mut commands: Commands| {
//!         commands.spawn(Health(1)).spawn_script(Script::new(), regenerate);
//!     })
//!     .run();
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | start, replace or cancel a script | [`SpawnScript`], [`SpawnEntityScript`], [`Script`], [`SpawnTask`] |
//! | pause many, give them a share, or run them on real time | [`TaskGroup`] |
//! | reach components and resources | [`WorldAccess`] |
//! | wait for a message, an event, a state or a phase | [`WorldWaits`] |
//! | wait for an asset, with the `asset` feature | `WorldAssets` |
//! | despawn a hierarchy, or visit a query, over several frames | [`WorldPaced`] |
//! | choose the executor's settings | [`ConfigureExecutor`] |
//! | keep scripts going in an app that updates only on input | [`FramewiseWakePlugin`] |
//! | set the time that tasks get | [`Budget`], [`AdaptiveBudget`], [`PhaseShares`] |
//! | run jobs on Bevy's threads | [`async_compute_pool`] |
//! | see what a frame did | [`LastTick`], [`FrameReports`], [`FramewiseDiagnosticsPlugin`] |

mod access;
mod anchor;
mod executor;
mod frame;
mod missing;
mod paced;
mod pool;
mod spawn;
mod wait;
mod wake;

use std::time::Duration;

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_time::{Time, Virtual};

pub use framewise;

pub use access::WorldAccess;
pub use executor::ConfigureExecutor;
use executor::run_tasks;
pub use frame::{
    AdaptiveBudget, Budget, FrameReports, FramewiseDiagnosticsPlugin, LastTick, PhaseShares,
};
pub use missing::Missing;
pub use paced::WorldPaced;
pub use pool::async_compute_pool;
pub use spawn::{OwnsTasks, Script, SpawnEntityScript, SpawnScript, SpawnTask, TaskGroup};
#[cfg(feature = "asset")]
pub use wait::asset::{AssetLoad, LoadError, WorldAssets};
pub use wait::{NextValue, WorldWaits};
pub use wake::FramewiseWakePlugin;

/// The plugin, the traits, and the types that most scripts name.
pub mod prelude {
    pub use framewise::{self, Loan, Priority};

    #[cfg(feature = "asset")]
    pub use crate::WorldAssets;
    pub use crate::{
        ConfigureExecutor, FramewisePlugin, FramewiseTick, Script, SpawnEntityScript, SpawnScript,
        SpawnTask, TaskGroup, WorldAccess, WorldPaced, WorldWaits,
    };
}

/// Ticks the executor in `Update`, and runs its phases in `FixedUpdate` and `PostUpdate`. It needs
/// Bevy's `TimePlugin`.
///
/// To choose the executor's settings, call [`ConfigureExecutor::configure_executor`] before adding
/// this. Between ticks, a system can reach it as `NonSend<Executor>`.
#[derive(Debug)]
pub struct FramewisePlugin {
    /// How long tasks may run in each frame. It becomes the [`Budget`] resource.
    pub budget: Duration,
}

/// The set that runs tasks, for ordering systems around it. There is one in each of `Update`,
/// `FixedUpdate` and `PostUpdate`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct FramewiseTick;

impl Plugin for FramewisePlugin {
    fn build(&self, app: &mut App) {
        executor::build(app);
        app.insert_resource(Budget(self.budget)).add_systems(Update, tick.in_set(FramewiseTick));
        spawn::build(app);
        wait::build(app);
        frame::build(app);
    }
}

fn tick(world: &mut World) {
    // Virtual time has Bevy's pause, speed and cap in it already.
    let delta = world.resource::<Time<Virtual>>().delta();
    let budget = frame::left_for_tick(world);
    let report = run_tasks(world, |executor| {
        executor.set_frame_delta(Some(delta));
        executor.run_for(budget)
    });
    if let Some(report) = report {
        world.resource_mut::<FrameReports>().update = Some(report.clone());
        world.resource_mut::<LastTick>().0 = report;
    }
}

/// Keeps other crates from implementing the extension traits, so that those can gain methods.
mod sealed {
    use bevy_ecs::prelude::*;

    pub trait Sealed {}

    impl Sealed for framewise::Loan<World> {}
    impl Sealed for bevy_app::App {}
    impl Sealed for World {}
    impl Sealed for Commands<'_, '_> {}
    impl Sealed for EntityWorldMut<'_> {}
    impl Sealed for EntityCommands<'_> {}
}

#[cfg(all(doctest, feature = "asset"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(test)]
mod tests;
