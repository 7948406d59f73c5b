//! Why an asset did not load.

use std::error::Error;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use bevy_asset::{AssetLoadError, AssetPath};

use crate::Missing;

/// An asset did not load. `Display` says which, why, and at which line it was asked for.
///
/// Where Bevy gave an `AssetLoadError`, that is its `source`.
#[derive(Clone, Debug)]
pub struct LoadError {
    pub(super) cause: Cause,
    pub(super) path: Option<AssetPath<'static>>,
    pub(super) at: &'static Location<'static>,
}

#[derive(Clone, Debug)]
pub(super) enum Cause {
    Failed(Arc<AssetLoadError>),
    Dependency(Arc<AssetLoadError>),
    /// The server does not know the handle, as after it has refused the path.
    NotLoading,
    /// Bevy's task ended, and reported neither an asset nor a failure.
    Abandoned,
    Missing(Box<Missing>),
}

impl From<Missing> for Cause {
    fn from(missing: Missing) -> Self {
        Self::Missing(Box::new(missing))
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match &self.cause {
            Cause::Missing(missing) => return missing.fmt(f),
            Cause::Failed(error) => error.to_string(),
            Cause::Dependency(error) => format!("a dependency failed: {error}"),
            Cause::NotLoading => "the `AssetServer` is not loading it".into(),
            Cause::Abandoned => {
                "Bevy gave up on it, as it does if its `.meta` file is for another type".into()
            }
        };
        let what = self.path.as_ref().map_or("an asset".into(), |path| format!("`{path}`"));
        write!(f, "{}:{}: {what} did not load: {why}", self.at.file(), self.at.line())
    }
}

impl Error for LoadError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.cause {
            Cause::Failed(error) | Cause::Dependency(error) => Some(&**error),
            _ => None,
        }
    }
}
