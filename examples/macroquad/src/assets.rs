//! Loading files in a task, with macroquad's loaders.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use framewise::{Loan, wait_until};
use macroquad::audio::{Sound, load_sound};
use macroquad::prelude::*;

use crate::ON_DESKTOP;

const FOLDER: &str =
    if ON_DESKTOP { concat!(env!("CARGO_MANIFEST_DIR"), "/assets") } else { "assets" };

/// The game plays without each of these until it has loaded.
#[derive(Default)]
pub struct Assets {
    pub plane: Option<Texture2D>,
    pub click: Option<Sound>,
}

pub async fn load(assets: Loan<Assets>) -> Result<(), macroquad::Error> {
    set_pc_assets_folder(FOLDER);
    let plane = polled(load_texture("plane.png")).await?;
    info!("loaded plane.png, {} pixels wide", plane.width());
    assets.with(|assets| assets.plane = Some(plane));

    if cfg!(feature = "audio") {
        let click = polled(load_sound("click.wav")).await?;
        info!("loaded click.wav");
        assets.with(|assets| assets.click = Some(click));
    }
    Ok(())
}

/// Awaits one of macroquad's futures, by polling it once a frame as macroquad would.
///
/// They never wake their task. On the desktop most are ready at once, which hides that; on the web a
/// plain `.await` hangs.
async fn polled<T>(future: impl Future<Output = T>) -> T {
    let (mut future, mut output) = (pin!(future), None);
    wait_until(|| {
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            output = Some(value);
        }
        output.is_some()
    })
    .await;
    output.expect("the wait has ended")
}
