//! Moves the tiles around the player to the front, both on the main thread and in the job queue.

use std::rc::Rc;

use framewise::{Priority, yield_frame};

use super::Game;

pub async fn hurry_near_tiles(game: Rc<Game>) {
    loop {
        for pos in game.world.with(|world| world.player).near() {
            if let Some(task) = game.tile_tasks.borrow().get(&pos) {
                task.set_priority(Priority::High);
            }
        }
        yield_frame().await;
    }
}
