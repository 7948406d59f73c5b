//! An agent digs, which makes the tile's mesh out of date.

use std::rc::Rc;

use super::{Game, meshing};
use crate::game::voxels::Dig;

pub async fn dig(game: Rc<Game>, dig: Dig) {
    let dirtied = game.world.with(|world| world.dig(dig));
    if dirtied {
        game.set_tile_task(dig.tile, "remesh", meshing::rebuild_mesh(game.clone(), dig.tile));
    }
}
