//! Hands out each frame's orders. An agent is a `Group`, which owns all that the agent is doing.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use framewise::{Group, Priority, Spawner, frames};
use futures::StreamExt;

use super::{Game, digging, pathfinding};
use crate::game::script::{AgentId, Order};

pub async fn command(game: Rc<Game>) {
    let mut agents: HashMap<AgentId, Group> = HashMap::new();
    let mut frames = frames();
    while let Some(frame) = frames.next().await {
        for &order in game.level.script.orders(frame.index) {
            let mut spawner_of =
                |agent| agents.entry(agent).or_insert_with(|| Spawner::current().group()).spawner();
            match order {
                Order::Dig(agent, dig) => spawner_of(agent)
                    .with_name("dig")
                    .with_priority(Priority::High)
                    .spawn(digging::dig(game.clone(), dig))
                    .detach(),
                Order::Walk(walk) => {
                    game.world.with(|world| world.request_path(walk));
                    spawner_of(walk.agent)
                        .with_name("find path")
                        .with_priority(Priority::Normal)
                        .with_time_slice(Duration::MAX) // half a path is no use: one at a time
                        .spawn(pathfinding::find_path(game.clone(), walk))
                        .detach();
                }
                Order::Die(agent) => {
                    agents.remove(&agent); // cancels its tasks, wherever they have got to
                    game.world.with(|world| world.kill(agent));
                }
            }
        }
    }
}
