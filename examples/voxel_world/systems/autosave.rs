//! Saves every few seconds, in a job that gives way to tiles and meshes.

use std::io;
use std::path::PathBuf;
use std::rc::Rc;

use framewise::{interval, spawn_job, yield_if_needed};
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
        let save = game.world.with(|world| Save::begin(world, number));
        let path = game.level.save_file.clone();
        spawn_job(async || finish(save, path).await).await?;
        game.world.with(|world| world.saved = number);
    }
    Ok(())
}

pub async fn finish(mut save: Save, path: PathBuf) -> io::Result<()> {
    while !save.is_encoded() {
        save.encode_tile();
        yield_if_needed().await;
    }
    save.write(&path)
}
