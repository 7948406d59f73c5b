//! Builds a tile's mesh on a worker, and applies it on the main thread.

use std::rc::Rc;

use framewise::spawn_blocking;

use super::Game;
use crate::game::TilePos;
use crate::game::mesh::Mesh;

pub async fn rebuild_mesh(game: Rc<Game>, pos: TilePos) {
    let Some(snapshot) = game.world.with(|world| world.snapshot(pos)) else { return };
    let mesh = spawn_blocking(move || Mesh::build(snapshot)).await;
    // A dig or an unload would have cancelled this task, so the mesh is still the right one.
    game.world.with(|world| world.apply_mesh(pos, &mesh));
}
