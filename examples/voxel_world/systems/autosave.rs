//! Saves every few seconds: encodes in chunks on the main thread, then writes on a worker.

use std::io;
use std::rc::Rc;

use framewise::{Job, interval, spawn_blocking, yield_if_needed};
use futures::StreamExt;

use super::Game;
use crate::game::SAVE_PERIOD;
use crate::game::save::Save;

pub async fn autosave(game: Rc<Game>) -> io::Result<()> {
    let last = game.level.script.beats(SAVE_PERIOD);
    let (mut timer, mut number) = (interval(SAVE_PERIOD), 0);
    while number < last
        && let Some(periods) = timer.next().await
    {
        number = last.min(number + periods);
        let write = begin_save(&game, number).await;
        write.await?;
        game.world.with(|world| world.saved = number);
    }
    Ok(())
}

/// Returns the write, which goes ahead even if it is dropped or the game quits.
pub async fn begin_save(game: &Game, number: u64) -> Job<io::Result<()>> {
    let mut save = game.world.with(|world| Save::begin(world, number));
    while !save.is_encoded() {
        yield_if_needed().await;
        save.encode_tile();
    }
    let path = game.level.save_file.clone();
    spawn_blocking(move || save.write(&path)).must_finish()
}
