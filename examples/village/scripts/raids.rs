//! Shells fall on the village. They hurt those nearby, and leave craters to walk around.

use std::rc::Rc;
use std::time::Duration;

use framewise::{current_frame, interval};
use futures::StreamExt;

use super::Game;

pub async fn bombard(game: Rc<Game>) {
    let mut timer = interval(Duration::from_millis(400));
    while timer.next().await.is_some() {
        let (blast, victims) = game.world.with(|world| world.explode(current_frame().index));
        for id in victims {
            game.hurt[id].emit(blast);
        }
        game.paths.forget();
    }
}
