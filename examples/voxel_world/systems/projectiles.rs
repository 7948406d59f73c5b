//! Fires and moves projectiles. It is `Critical`, so it runs in every frame, however busy.

use std::rc::Rc;

use framewise::yield_frame;

use super::Game;
use crate::game::Level;

pub async fn fly(game: Rc<Game>) {
    let Level { script, ground, .. } = &*game.level;
    for frame in 1..=script.frames() {
        yield_frame().await;
        game.world.with(|world| {
            if let Some(from) = script.volley(frame) {
                world.projectiles.fire(from, ground);
            }
            world.projectiles.advance(ground);
        });
    }
}
