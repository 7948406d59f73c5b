//! Once a second, loads the tiles that have come into view and unloads those that have left it.

use std::rc::Rc;

use framewise::{interval, yield_if_needed};
use futures::StreamExt;

use super::{Game, loading};
use crate::game::{FRAMES_PER_SECOND, STREAM_PERIOD};

pub async fn stream_tiles(game: Rc<Game>) {
    let script = &game.level.script;
    let (mut timer, mut second, last) = (interval(STREAM_PERIOD), 0, script.beats(STREAM_PERIOD));
    loop {
        let centre = script.player(second * FRAMES_PER_SECOND);
        let (arriving, leaving) = game.world.with(|world| world.move_view(centre));
        for pos in arriving {
            game.set_tile_task(pos, "load tile", loading::load_tile(game.clone(), pos));
        }
        for pos in leaving {
            yield_if_needed().await;
            game.tile_tasks.borrow_mut().remove(&pos); // cancels whatever it was waiting for
            game.world.with(|world| world.unload(pos));
        }
        match timer.next().await {
            Some(periods) if second < last => second = last.min(second + periods),
            _ => break,
        }
    }
}
