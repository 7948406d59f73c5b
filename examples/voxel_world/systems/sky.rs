//! Repaints the sky twice a second. It is `Low`, so it takes the time that others leave.

use std::rc::Rc;

use framewise::{interval, yield_if_needed};
use futures::StreamExt;

use super::Game;
use crate::game::SKY_PERIOD;
use crate::game::sky::Sky;

pub async fn paint(game: Rc<Game>) {
    let (mut timer, mut beat, last) =
        (interval(SKY_PERIOD), 0, game.level.script.beats(SKY_PERIOD));
    while beat < last
        && let Some(periods) = timer.next().await
    {
        beat = last.min(beat + periods); // skips any that it was too busy for
        let mut sky = Sky::new(beat);
        while !sky.is_complete() {
            yield_if_needed().await;
            sky.paint_row(game.level.seed);
        }
        game.world.with(|world| world.sky = sky);
    }
}
