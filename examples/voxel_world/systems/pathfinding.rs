//! A* as sequential code. The search lives in a local, across as many frames as it takes.

use std::rc::Rc;

use framewise::yield_if_needed;

use super::Game;
use crate::game::path::Search;
use crate::game::script::Walk;

pub async fn find_path(game: Rc<Game>, walk: Walk) {
    // The first chunk follows at once. Alone, this is so small a step that waiting searches would take
    // it in the gap at a frame's end, and hold their memory until their turns came.
    let mut search = Search::new(walk.from, walk.to);
    let path = loop {
        if let Some(path) = search.advance(&game.level.ground) {
            break path;
        }
        yield_if_needed().await;
    };
    // No need to ask whether the agent lives: had it died, this line would not be reached.
    game.world.with(|world| world.follow_path(walk, path));
}
