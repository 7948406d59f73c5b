//! The loads that tasks wait for.
//!
//! A system looks at each once a frame. `AssetServer::wait_for_asset` would not do: nothing wakes it
//! when a dependency fails, and Bevy writes no message for that either.

use std::any::type_name;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use bevy_app::prelude::*;
use bevy_asset::{
    Asset, AssetPath, AssetServer, AssetTrackingSystems, Handle, LoadState,
    RecursiveDependencyLoadState as Tree, UntypedAssetId,
};
use bevy_ecs::prelude::*;
use framewise::Broadcast;

use super::error::Cause;
use crate::missing::What;

pub(super) type Outcome = Result<(), Cause>;

pub(super) enum Watch {
    Over(Outcome),
    Going(Broadcast<Outcome>),
}

/// It holds no handle, so it keeps no load alive.
#[derive(Default)]
struct Loads {
    /// In the order in which they were first waited for, so that tasks are woken in that order.
    going: Vec<UntypedAssetId>,
    by_id: HashMap<UntypedAssetId, Load>,
}

#[derive(Default)]
struct Load {
    end: Broadcast<Outcome>,
    task: LoadTask,
}

/// What is known of Bevy's task for a load.
#[derive(Default)]
enum LoadTask {
    /// Something else started it.
    #[default]
    Unknown,
    Running(Arc<OnceLock<ThreadId>>),
    /// It had ended in the previous frame, so Bevy has by now taken in all that it reported.
    Ended,
    /// It reported nothing. Bevy will call it loading for as long as a handle exists.
    Abandoned,
}

/// Notes which thread dropped it. Bevy drops it as the load's task ends, or at once if it starts none.
struct Guard(Arc<OnceLock<ThreadId>>);

impl Drop for Guard {
    fn drop(&mut self) {
        self.0.get_or_init(|| thread::current().id());
    }
}

pub(in crate::wait) fn build(app: &mut App) {
    app.init_non_send::<Loads>().add_systems(PreUpdate, report.after(AssetTrackingSystems));
}

pub(crate) fn is_loading(world: &World) -> bool {
    world.non_send::<Loads>().by_id.values().any(|load| !matches!(load.task, LoadTask::Abandoned))
}

fn server(world: &World) -> Result<&AssetServer, What> {
    world.get_resource().ok_or(What::Resource(type_name::<AssetServer>()))
}

pub(super) fn start<A: Asset>(
    world: &mut World,
    path: AssetPath<'static>,
) -> Result<(Handle<A>, Watch), What> {
    let ended = Arc::new(OnceLock::new());
    let handle = server(world)?.load_builder().with_guard(Guard(ended.clone())).load(path);
    let (handle, watch) = watch(world, handle)?;
    if ended.get() != Some(&thread::current().id())
        && let Some(load) = world.non_send_mut::<Loads>().by_id.get_mut(&handle.id().untyped())
    {
        load.task = LoadTask::Running(ended);
    }
    Ok((handle, watch))
}

pub(super) fn watch<A: Asset>(
    world: &mut World,
    handle: Handle<A>,
) -> Result<(Handle<A>, Watch), What> {
    let id = handle.id().untyped();
    if let Some(outcome) = outcome(server(world)?, id) {
        return Ok((handle, Watch::Over(outcome)));
    }
    let Loads { going, by_id } = world.non_send_mut::<Loads>().into_inner();
    let load = by_id.entry(id).or_insert_with(|| {
        going.push(id);
        Load::default()
    });
    let watch = match load.task {
        LoadTask::Abandoned => Watch::Over(Err(Cause::Abandoned)),
        _ => Watch::Going(load.end.clone()),
    };
    Ok((handle, watch))
}

/// `None` while Bevy says that the asset or a dependency is loading.
fn outcome(server: &AssetServer, id: UntypedAssetId) -> Option<Outcome> {
    match server.get_load_states(id) {
        None | Some((LoadState::NotLoaded, ..)) => Some(Err(Cause::NotLoading)),
        Some((LoadState::Failed(error), ..)) => Some(Err(Cause::Failed(error))),
        Some((LoadState::Loaded, _, Tree::Failed(error))) => Some(Err(Cause::Dependency(error))),
        Some((LoadState::Loaded, _, Tree::Loaded)) => Some(Ok(())),
        Some(_) => None,
    }
}

fn report(server: If<Res<AssetServer>>, mut loads: NonSendMut<Loads>) {
    let Loads { going, by_id } = &mut *loads;
    going.retain(|&id| {
        let load = by_id.get_mut(&id).expect("each load that is going has an entry");
        if let Some(outcome) = outcome(&server, id) {
            load.end.emit(outcome);
            by_id.remove(&id);
            return false;
        }
        match &load.task {
            LoadTask::Running(ended) if ended.get().is_some() => load.task = LoadTask::Ended,
            LoadTask::Ended if server.load_state(id).is_loading() => {
                load.end.emit(Err(Cause::Abandoned));
                load.task = LoadTask::Abandoned;
            }
            // Only its dependencies are left.
            LoadTask::Ended => load.task = LoadTask::Unknown,
            _ => {}
        }
        true
    });
}
