//! Generates a tile on a worker, puts it in the world, and gives it its first mesh.

use std::rc::Rc;

use framewise::expedite;

use super::{Game, meshing};
use crate::game::TilePos;
use crate::game::voxels::Voxels;

/// The job is queued in this call, so a worker has it while the task waits for its first turn. With
/// `expedite`, it follows the task when `focus` raises that.
pub fn load_tile(game: Rc<Game>, pos: TilePos) -> impl Future<Output = ()> {
    let seed = game.level.seed;
    let voxels =
        game.tiles.with_name("generate").spawn_blocking(move || Voxels::generate(seed, pos));
    async move {
        let voxels = expedite(voxels).await;
        game.world.with(|world| world.load(pos, voxels));
        meshing::rebuild_mesh(game, pos).await;
    }
}
