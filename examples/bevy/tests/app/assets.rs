//! Loading files from memory, through Bevy's real `AssetServer` and its threads.

use std::error::Error;
use std::io;
use std::path::Path;

use bevy_asset::io::memory::{Dir, MemoryAssetReader};
use bevy_asset::io::{AssetSourceBuilder, AssetSourceId, Reader};
use bevy_asset::{
    Asset, AssetApp, AssetLoadError, AssetLoader, AssetPlugin, AssetServer, Assets, Handle,
    LoadContext,
};
use bevy_reflect::TypePath;

use crate::game::*;
use crate::waking::{settle, sleepy_app};

/// A file that lists the files which it depends on.
#[derive(Asset, TypePath)]
struct Scene {
    #[dependency]
    parts: Vec<Handle<Scene>>,
}

#[derive(Asset, TypePath)]
struct Sound;

#[derive(TypePath)]
struct SceneLoader;

impl AssetLoader for SceneLoader {
    type Asset = Scene;
    type Settings = ();
    type Error = io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> io::Result<Scene> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        match String::from_utf8(bytes).map_err(io::Error::other)?.as_str() {
            "corrupt" => Err(io::Error::other("it is corrupt")),
            "panic" => panic!("in the loader"),
            text => {
                let parts = text.split_whitespace().map(|path| context.load(path.to_owned()));
                Ok(Scene { parts: parts.collect() })
            }
        }
    }

    fn extensions(&self) -> &[&str] {
        &["scene"]
    }
}

fn add_assets(app: &mut App) {
    let root = Dir::default();
    for (path, text) in [
        ("town.scene", "house.scene door.scene"),
        ("house.scene", "door.scene"),
        ("door.scene", ""),
        ("ruin.scene", "door.scene wall.scene"),
        ("wall.scene", "absent.scene"),
        ("corrupt.scene", "corrupt"),
        ("panic.scene", "panic"),
    ] {
        root.insert_asset_text(Path::new(path), text);
    }
    let meta = format!(
        r#"(meta_format_version: "1.0", asset: Load(loader: "{}", settings: ()))"#,
        SceneLoader::type_path()
    );
    root.insert_meta_text(Path::new("door.scene"), &meta);
    let source =
        AssetSourceBuilder::new(move || Box::new(MemoryAssetReader { root: root.clone() }));
    app.register_asset_source(AssetSourceId::Default, source)
        .add_plugins((TaskPoolPlugin::default(), AssetPlugin::default()))
        .init_asset::<Scene>()
        .init_asset::<Sound>()
        .register_asset_loader(SceneLoader);
}

/// Runs frames until every script has ended, and returns what they said.
fn finish(game: &mut Game) -> Vec<String> {
    let mut said = Vec::new();
    while !game.tasks().is_empty() {
        said.extend(game.run(1));
        std::thread::yield_now();
    }
    said
}

/// Says how many scenes there are once the town has loaded.
async fn load_town(world: Loan<World>) -> Result {
    let _town = world.load_asset::<Scene>("town.scene").await?;
    say(&world, world.resource(Assets::<Scene>::len)?);
    Ok(())
}

fn error_of<A: Asset>(game: &mut Game, path: &'static str) -> String {
    game.spawn_script(Script::new(), move |world| async move {
        say(&world, world.load_asset::<A>(path).await.unwrap_err());
        Ok(())
    });
    finish(game).concat()
}

#[test]
fn every_waiter_goes_on_once_all_the_dependencies_have_loaded() {
    let mut game = Game::with(add_assets);
    (0..3).for_each(|_| game.spawn_script(Script::new(), load_town));
    assert_eq!(finish(&mut game), ["3"; 3]);
}

#[test]
fn a_waiting_script_gets_no_turns_and_a_loaded_asset_needs_no_frame() {
    let mut game = Game::with(add_assets);
    game.spawn_script(Script::new(), |world| async move {
        let town = world.load_asset::<Scene>("town.scene").await?;
        let frame = framewise::current_frame().index;
        assert_eq!(world.load_asset("town.scene").await?, town);
        assert_eq!(world.until_loaded(town.clone()).await?, town);
        assert_eq!(framewise::current_frame().index, frame);
        Ok(())
    });
    let mut turns = 0;
    while !game.tasks().is_empty() {
        game.run(1);
        turns += game.resource::<LastTick>().0.polls;
    }
    assert_eq!(turns, 2);
}

#[test]
fn each_kind_of_failure_is_an_error_that_names_the_file_and_the_line() {
    let mut game = Game::with(add_assets);
    for (path, why) in [
        ("absent.scene", "not found"),
        ("corrupt.scene", "it is corrupt"),
        ("panic.scene", "panicked"),
        ("ruin.scene", "a dependency failed: Path not found: absent.scene"),
        ("door.scene#handle", "handle"),
        ("corrupt.scene#handle", "it is corrupt"),
        ("../outside.scene", "is not loading it"),
        ("nowhere://door.scene", "nowhere"),
    ] {
        let error = error_of::<Scene>(&mut game, path);
        let (start, rest) = error.split_once(" did not load: ").unwrap();
        assert!(start.starts_with(file!()) && start.ends_with(&format!("`{path}`")), "{error}");
        assert!(rest.contains(why), "{error}");
    }
}

#[test]
fn a_meta_file_for_another_type_is_an_error_though_bevy_never_says_so() {
    let mut game = Game::with(add_assets);
    game.spawn_script(Script::new(), |world| async move {
        let _keeps_the_handle = world.load_asset::<Sound>("door.scene");
        for _ in 0..2 {
            say(&world, world.load_asset::<Sound>("door.scene").await.unwrap_err());
        }
        Ok(())
    });
    let errors = finish(&mut game);
    assert_eq!(errors.iter().filter(|error| error.contains("for another type")).count(), 2);
    assert!(error_of::<Sound>(&mut game, "door.scene").contains("for another type"));
}

#[test]
fn a_load_that_the_game_started_can_be_waited_for() {
    let mut game = Game::with(add_assets);
    let server = game.resource::<AssetServer>();
    let [town, ruin] = ["town.scene", "ruin.scene"].map(|path| server.load::<Scene>(path));
    game.spawn_script(Script::new(), |world| async move {
        let town = world.until_loaded(town).await?;
        assert!(world.resource(|server: &AssetServer| server.is_loaded_with_dependencies(&town))?);
        let error = world.until_loaded(ruin).await.unwrap_err();
        assert!(error.source().unwrap().is::<AssetLoadError>());
        say(&world, world.until_loaded(Handle::<Scene>::default()).await.unwrap_err());
        Ok(())
    });
    assert!(finish(&mut game).concat().ends_with("is not loading it"));
}

#[test]
fn an_app_with_no_asset_server_gives_an_error() {
    let error = error_of::<Scene>(&mut Game::new(), "door.scene");
    assert!(error.contains("there is no resource") && error.contains("AssetServer"), "{error}");
}

#[test]
fn a_sleeping_app_updates_while_a_load_is_waited_for_and_no_longer() {
    let (mut app, requests) = sleepy_app();
    add_assets(&mut app);
    app.update();
    app.world_mut().spawn_script(Script::new(), load_town);
    app.world_mut().spawn_script(Script::new(), |world| async move {
        drop(world.load_asset::<Scene>("ruin.scene"));
        world.load_asset::<Sound>("door.scene").await.unwrap_err();
        Ok(())
    });
    assert_eq!(settle(&mut app, &requests).len(), 1);
    assert!(app.world().non_send::<Executor>().tasks().is_empty());
}
