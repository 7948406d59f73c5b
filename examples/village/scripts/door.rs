//! A door opens for a single frame. Everyone who was waiting gets in, even if they run later.

use std::rc::Rc;
use std::time::Duration;

use framewise::interval;
use futures::StreamExt;

use super::Game;
use crate::world::HouseId;

pub async fn open_now_and_then(game: Rc<Game>, house: HouseId) {
    let mut timer = interval(Duration::from_millis(600 + 25 * house as u64));
    while timer.next().await.is_some() {
        game.door_opened[house].emit(());
    }
}
