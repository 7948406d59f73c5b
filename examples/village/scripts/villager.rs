//! A villager's life: one errand after another, unless it is hurt.

use std::rc::Rc;
use std::time::Duration;

use framewise::{current_frame, sleep, yield_if_needed};
use futures::{FutureExt, StreamExt, select_biased};

use super::Game;
use crate::world::{Place, VillagerId};

pub async fn live(game: Rc<Game>, id: VillagerId) {
    // A subscription keeps every blast, however late this script gets to run.
    let mut blasts = game.hurt[id].subscribe();
    let mut danger = None;
    loop {
        // Damage comes first. It drops the other branch, wherever that has got to.
        danger = select_biased! {
            blast = blasts.next() => blast,
            () = act(&game, id, danger).fuse() => None,
        };
    }
}

async fn act(game: &Rc<Game>, id: VillagerId, danger: Option<Place>) {
    match danger {
        Some(blast) => take_cover(game, id, blast).await,
        None => visit_a_house(game, id).await,
    }
}

async fn visit_a_house(game: &Rc<Game>, id: VillagerId) {
    let house = game.world.with(|world| world.pick_house());
    let Ok(paths) = game.paths.to(house, game).await else { return };
    walk(game, id, |from| paths.next_step(from)).await;
    game.door_opened[house].wait().await;
    game.world.with(|world| world.stats.visits += 1);
    sleep(Duration::from_millis(500)).await;
}

async fn take_cover(game: &Game, id: VillagerId, blast: Place) {
    yield_if_needed().await;
    let cover = game.world.with(|world| {
        world.stats.reacted(id, current_frame().index);
        world.village.find_cover(world.villagers[id], blast)
    });
    walk(game, id, |from| (from.distance(cover) > 1.0).then_some(cover)).await;
    sleep(Duration::from_millis(300)).await;
}

/// Steers in each physics step, until `next_step` has nowhere more to go.
async fn walk(game: &Game, id: VillagerId, next_step: impl Fn(Place) -> Option<Place>) {
    loop {
        game.physics_step.wait().await;
        let here = game.world.with(|world| world.villagers[id]);
        let Some(target) = next_step(here) else { return };
        game.physics.with(|physics| physics.steer(id, target));
    }
}
