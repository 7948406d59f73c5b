//! Loads the chunks around the player. Each is generated, meshed on a worker, and then uploaded.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use framewise::{Job, Priority, for_each_paced, spawn_blocking, timeout};
use futures::FutureExt;
use futures::future::{Shared, join_all};

use super::Game;
use crate::stats::Backlog;
use crate::world::chunk::{Blocks, ChunkPos};
use crate::world::mesh::Mesh;

/// A chunk's blocks are wanted by its own mesh and by its four neighbours'.
type SharedBlocks = Shared<Job<Arc<Blocks>>>;

/// The player teleports as soon as the view has loaded, if not before, so streaming never rests.
pub async fn roam(game: Rc<Game>) {
    loop {
        // This ends the old view's tasks, takes back their permits, and cancels their jobs.
        game.view.cancel();
        let player = game.world.with(|world| world.teleport());
        for_each_paced(player.view(), loader(&game)).await;
        let _ = timeout(Duration::from_secs(2), game.view.join()).await;
    }
}

/// Returns a function that starts to load one chunk of a new view.
pub fn loader(game: &Rc<Game>) -> impl FnMut(ChunkPos) {
    let (mut blocks, backlog) = (HashMap::new(), Backlog::default());
    move |pos| {
        let blocks_at = |pos| blocks.entry(pos).or_insert_with(|| generate(game, pos)).clone();
        let needed = pos.and_neighbours().map(blocks_at);
        game.view.spawn_detached(load_chunk(game.clone(), pos, needed, backlog.clone()));
    }
}

fn generate(game: &Game, pos: ChunkPos) -> SharedBlocks {
    // Below the meshing jobs, or no chunk would appear until all had been generated.
    let spawner = game.view.spawner().with_priority(Priority::Normal);
    spawner.spawn_blocking(move || Arc::new(Blocks::generate(pos))).shared()
}

async fn load_chunk(game: Rc<Game>, pos: ChunkPos, needed: [SharedBlocks; 5], backlog: Backlog) {
    let blocks = join_all(needed).await;
    // Workers can outrun the uploads. Without a permit, finished meshes would pile up in memory.
    let _permit = game.mesh_permits.acquire().await;
    let mesh = spawn_blocking(move || backlog.count(Mesh::build(pos, &blocks))).await;
    game.world.with(|world| world.upload(pos, mesh));
}
