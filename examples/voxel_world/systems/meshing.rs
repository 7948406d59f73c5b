//! Builds a tile's mesh on a worker, and applies it on the main thread.

use std::rc::Rc;

use framewise::expedite;

use super::Game;
use crate::game::TilePos;
use crate::game::mesh::Mesh;

/// As in loading, the job is queued in this call.
pub fn rebuild_mesh(game: Rc<Game>, pos: TilePos) -> impl Future<Output = ()> {
    let snapshot = game.world.with(|world| world.snapshot(pos));
    let job = snapshot
        .map(|snapshot| game.tiles.with_name("mesh").spawn_blocking(move || Mesh::build(snapshot)));
    async move {
        let Some(job) = job else { return };
        let mesh = expedite(job).await;
        // A dig or an unload would have cancelled this task, so the mesh is still the right one.
        game.world.with(|world| world.apply_mesh(pos, &mesh));
    }
}
