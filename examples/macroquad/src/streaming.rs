//! The tasks: one moves the camera, one picks the tiles near it, and one builds each tile.

use std::collections::HashMap;
use std::time::Duration;

use framewise::{
    Loan, Spawner, current_frame, sleep, spawn_blocking, yield_frame, yield_if_needed,
};
use macroquad::prelude::*;

use crate::ON_DESKTOP;
use crate::terrain::{Heights, STRIPS, TEXELS};

/// In tiles.
const REACH: Vec2 = vec2(7.2, 4.2);
/// A tile's side on the screen.
const SIDE: f32 = 64.0;
/// On the web the jobs come out of the budget too, so tiles take longer and the camera is slower.
const SPEED: f32 = if ON_DESKTOP { 1.0 } else { 0.4 };
/// How many tiles each line in the log stands for.
const LOG_TILES: u32 = 20;

#[derive(Default)]
pub struct Map {
    /// In tiles.
    camera: Vec2,
    /// `None` while a tile is being built.
    tiles: HashMap<IVec2, Option<Texture2D>>,
    built: u32,
}

pub async fn fly(map: Loan<Map>) {
    loop {
        let time = current_frame().time.as_secs_f32() * SPEED;
        map.with(|map| map.camera = vec2(1.5 * time, 3.0 * (time / 5.0).sin()));
        yield_frame().await;
    }
}

pub async fn stream(map: Loan<Map>) {
    // Each tile is finished before the next begins, so they appear one by one, nearest first.
    let spawner = Spawner::current().with_time_slice(Duration::MAX);
    let mut builders = HashMap::new();
    loop {
        let wanted = tiles_near(map.with(|map| map.camera));
        // Dropping a task cancels it and its jobs, so a tile left behind is not finished.
        builders.retain(|tile, _| wanted.contains(tile));
        map.with(|map| map.tiles.retain(|tile, _| wanted.contains(tile)));
        for tile in wanted {
            builders.entry(tile).or_insert_with(|| spawner.spawn(build(map.clone(), tile)));
        }
        sleep(Duration::from_millis(500)).await;
    }
}

async fn build(map: Loan<Map>, tile: IVec2) {
    map.with(|map| map.tiles.insert(tile, None));
    // On the web a job runs inside a tick and cannot be interrupted, so each one is small.
    let jobs: Vec<_> =
        (0..STRIPS).map(|index| spawn_blocking(move || Heights::strip(tile, index))).collect();
    let mut heights = Heights(Vec::new());
    for job in jobs {
        heights.0.extend(job.await);
    }

    // This stands for the work that a game cannot move off its main thread.
    let mut pixels = Vec::with_capacity(TEXELS * TEXELS * 4);
    for y in 0..TEXELS {
        pixels.extend((0..TEXELS).flat_map(|x| heights.paint(x, y)));
        yield_if_needed().await;
    }
    let texture = Texture2D::from_rgba8(TEXELS as u16, TEXELS as u16, &pixels);
    map.with(|map| {
        map.tiles.insert(tile, Some(texture));
        map.built += 1;
        if map.built.is_multiple_of(LOG_TILES) {
            info!("built {} tiles", map.built);
        }
    });
}

/// Nearest first.
fn tiles_near(camera: Vec2) -> Vec<IVec2> {
    let distance = |tile: &IVec2| ((tile.as_vec2() + 0.5 - camera) / REACH).length();
    let (centre, span) = (camera.floor().as_ivec2(), REACH.ceil().as_ivec2());
    let mut tiles: Vec<_> = (-span.y..=span.y)
        .flat_map(|y| (-span.x..=span.x).map(move |x| centre + ivec2(x, y)))
        .filter(|tile| distance(tile) < 1.0)
        .collect();
    tiles.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    tiles
}

impl Map {
    pub fn draw(&self, centre: Vec2) {
        let origin = (centre - self.camera * SIDE).round();
        for (tile, texture) in &self.tiles {
            let Vec2 { x, y } = origin + tile.as_vec2() * SIDE;
            if let Some(texture) = texture {
                let size =
                    DrawTextureParams { dest_size: Some(Vec2::splat(SIDE)), ..Default::default() };
                draw_texture_ex(texture, x, y, WHITE, size);
            } else {
                draw_rectangle(x + 2.0, y + 2.0, SIDE - 4.0, SIDE - 4.0, Color::from_hex(0x22304a));
            }
        }
    }
}
