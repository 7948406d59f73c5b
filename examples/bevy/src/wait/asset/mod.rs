//! Waiting for assets.

mod error;
mod loads;

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bevy_asset::{Asset, AssetPath, Handle};
use bevy_ecs::prelude::*;
use framewise::Loan;
use futures::FutureExt;
use futures::future::FusedFuture;

use super::NextValue;
use crate::missing::{Missing, What, look_up};
use crate::sealed::Sealed;

pub use error::LoadError;
pub(super) use loads::build;
pub(crate) use loads::is_loading;
use loads::{Outcome, Watch};

/// Waits for assets, through the world that a script was given. It needs the `asset` feature.
///
/// ```
/// # use {bevy_asset::Asset, bevy_ecs::prelude::*, bevy_reflect::TypePath, framewise_bevy::prelude::*};
/// #[derive(Asset, TypePath)]
/// struct Tile;
///
/// async fn load_level(world: Loan<World>) -> Result {
///     // All the loads start here, and run side by side.
///     let loads = ["grass.tile", "rock.tile"].map(|path| world.load_asset::<Tile>(path));
///     for load in loads {
///         let tile = load.await?;
///         // Spawn what uses it.
///     }
///     Ok(())
/// }
/// ```
///
/// # Errors
///
/// [`LoadError`], if the asset or any of its dependencies fails to load, or the app has no
/// `AssetServer`. Assets that depend on each other in a ring neither load nor fail in Bevy, so where
/// files may do that, use a [`timeout`](framewise::timeout).
pub trait WorldAssets: Sealed {
    /// Starts to load an asset now, and waits until it and all its dependencies have loaded.
    ///
    /// # Panics
    ///
    /// Where `AssetServer::load` would: if the app has not been told of `A` by `init_asset`, or a
    /// text cannot be read as a path.
    #[track_caller]
    fn load_asset<'a, A: Asset>(&self, path: impl Into<AssetPath<'a>>) -> AssetLoad<A>;

    /// Like [`load_asset`](Self::load_asset), for a load that the game has started itself, such as one
    /// with settings, or a folder. It is an error if the `AssetServer` does not know the handle.
    ///
    /// Bevy reports no failure when a `.meta` file names a loader for another type than `A`. Only
    /// `load_asset` can find that out, and only for a load that it has started.
    #[track_caller]
    fn until_loaded<A: Asset>(&self, handle: Handle<A>) -> AssetLoad<A>;
}

impl WorldAssets for Loan<World> {
    fn load_asset<'a, A: Asset>(&self, path: impl Into<AssetPath<'a>>) -> AssetLoad<A> {
        let path = path.into().into_owned();
        AssetLoad::new(Some(path.clone()), look_up(self, |world| loads::start(world, path)))
    }

    fn until_loaded<A: Asset>(&self, handle: Handle<A>) -> AssetLoad<A> {
        let path = handle.path().cloned();
        AssetLoad::new(path, look_up(self, |world| loads::watch(world, handle)))
    }
}

/// The future of the [`WorldAssets`] waits. It gives the asset's handle.
///
/// # Cancel safety
///
/// Dropping it drops its handle, and Bevy abandons a load that has no handle left.
#[must_use = "dropping it abandons the load"]
pub struct AssetLoad<A: Asset> {
    handle: Handle<A>,
    outcome: NextValue<Outcome>,
    path: Option<AssetPath<'static>>,
    at: &'static Location<'static>,
}

impl<A: Asset> AssetLoad<A> {
    #[track_caller]
    fn new(path: Option<AssetPath<'static>>, load: Result<(Handle<A>, Watch), Missing>) -> Self {
        let (handle, outcome) = match load {
            Ok((handle, Watch::Over(outcome))) => (handle, NextValue::ready(outcome)),
            Ok((handle, Watch::Going(end))) => (handle, NextValue::of(Ok(end), What::World)),
            Err(missing) => (Handle::default(), NextValue::of(Err(missing), What::World)),
        };
        Self { handle, outcome, path, at: Location::caller() }
    }
}

// Nothing in it is ever pinned.
impl<A: Asset> Unpin for AssetLoad<A> {}

impl<A: Asset> Future for AssetLoad<A> {
    type Output = Result<Handle<A>, LoadError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let outcome = ready!(self.outcome.poll_unpin(cx));
        let handle = std::mem::take(&mut self.handle);
        Poll::Ready(match outcome.unwrap_or_else(|missing| Err(missing.into())) {
            Ok(()) => Ok(handle),
            Err(cause) => Err(LoadError { cause, path: self.path.clone(), at: self.at }),
        })
    }
}

impl<A: Asset> FusedFuture for AssetLoad<A> {
    fn is_terminated(&self) -> bool {
        self.outcome.is_terminated()
    }
}

impl<A: Asset> fmt::Debug for AssetLoad<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AssetLoad").field("path", &self.path).finish_non_exhaustive()
    }
}
