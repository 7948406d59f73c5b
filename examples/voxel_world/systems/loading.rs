//! Generates a tile on a worker, puts it in the world, and gives it its first mesh.

use std::rc::Rc;

use framewise::spawn_blocking;

use super::{Game, meshing};
use crate::game::TilePos;
use crate::game::voxels::Voxels;

pub async fn load_tile(game: Rc<Game>, pos: TilePos) {
    let seed = game.level.seed;
    let voxels = spawn_blocking(move || Voxels::generate(seed, pos)).await;
    game.world.with(|world| world.load(pos, voxels));
    meshing::rebuild_mesh(game, pos).await;
}
