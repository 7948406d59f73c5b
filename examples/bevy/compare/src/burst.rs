//! 500 scripts each load a file from memory, and spawn the 400 entities that it lists. Frames are
//! 60 a second, and the budget is 2 ms.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{io, thread};

use bevy::asset::io::memory::{Dir, MemoryAssetReader};
use bevy::asset::io::{AssetSourceBuilder, AssetSourceId, Reader};
use bevy::asset::{AssetLoader, LoadContext};
use bevy::prelude::*;
use bevy_defer::access::AsyncAsset;
use bevy_defer::{AsyncExtension, AsyncWorld};
use framewise_bevy::prelude::{Script, SpawnScript, WorldAssets};

use crate::{Side, app, cpu_time};

const FILES: usize = 500;
const PROPS: usize = 400;
const PERIOD: Duration = Duration::from_nanos(1_000_000_000 / 60);

pub const ROWS: [&str; 3] = [
    "a burst of 500 loads: the longest frame (ms)",
    "the same: all frames together (ms)",
    "the same: frames until the last is done",
];

#[derive(Asset, TypePath)]
struct Chunk(Vec<u8>);

#[derive(TypePath)]
struct ChunkLoader;

impl AssetLoader for ChunkLoader {
    type Asset = Chunk;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> io::Result<Chunk> {
        let mut kinds = Vec::new();
        reader.read_to_end(&mut kinds).await?;
        Ok(Chunk(kinds))
    }
}

#[derive(Component)]
struct Prop(#[expect(dead_code, reason = "it stands for a game's data")] u8);

#[derive(Resource, Default)]
struct Built(usize);

pub fn run(side: Side) -> [f64; 3] {
    let paths = || (0..FILES).map(|index| format!("{index}.chunk"));
    let root = Dir::default();
    paths().for_each(|path| root.insert_asset(Path::new(&path), vec![7; PROPS]));
    let source =
        AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() }));

    let mut app = app(side, Duration::from_millis(2));
    app.register_asset_source(AssetSourceId::Default, source)
        .add_plugins(AssetPlugin::default())
        .init_asset::<Chunk>()
        .register_asset_loader(ChunkLoader)
        .init_resource::<Built>()
        .update();

    paths().for_each(|path| start_script(side, app.world_mut(), path));
    let mut frames = Vec::new();
    while app.world().resource::<Built>().0 < FILES {
        let next = Instant::now() + PERIOD;
        frames.push(cpu_time(|| app.update()));
        thread::sleep(next.saturating_duration_since(Instant::now()));
    }
    let world = app.world_mut();
    assert_eq!(world.query::<&Prop>().iter(world).count(), FILES * PROPS);
    [frames.iter().copied().fold(0.0, f64::max), frames.iter().sum(), frames.len() as f64]
}

fn start_script(side: Side, world: &mut World, path: String) {
    match side {
        Side::Framewise => world.spawn_script(Script::new(), |world| async move {
            let chunk = world.load_asset(path).await?;
            world.with(|world| build(world, &chunk));
            Ok(())
        }),
        Side::Defer => {
            world.spawn_task(async move {
                let chunk = AsyncWorld.load_asset::<Chunk>(path);
                assert!(AsyncAsset::new_weak(&chunk).loaded().await);
                AsyncWorld.run(|world| build(world, &chunk));
                Ok(())
            });
        }
    }
}

fn build(world: &mut World, chunk: &Handle<Chunk>) {
    let kinds = world.resource::<Assets<Chunk>>().get(chunk).expect("it has loaded").0.clone();
    let parent = world.spawn(Transform::IDENTITY).id();
    for kind in kinds {
        world.spawn((Prop(kind), Transform::IDENTITY, ChildOf(parent)));
    }
    world.resource_mut::<Built>().0 += 1;
}
