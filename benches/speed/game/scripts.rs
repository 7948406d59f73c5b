//! The game's scripts. Each takes one step when it starts, and one after each await.

use std::any::Any;
use std::array;
use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use futures::future::select;

use super::{Host, Role};
use crate::steps::{Clock, Cost, Steps};

const VILLAGERS: usize = 500;
const HOUSES: usize = 25;
const TORCHES: usize = 40;
const VIEW: usize = 200;
const VICTIMS: usize = 30;

const DECIDE: Cost = Cost::between(200, 1_500);
const STEER: Cost = Cost::between(300, 2_000);
const FLICKER: Cost = Cost::between(500, 3_000);
const SEARCH: Cost = Cost::between(5_000, 60_000);
const FIND_COVER: Cost = Cost::between(10_000, 40_000);
const UPLOAD: Cost = Cost::between(15_000, 300_000);

struct Game<H: Host, C> {
    host: Rc<H>,
    steps: Rc<Steps<C>>,
    door_opened: [H::Event; HOUSES],
    hurt: [H::Event; VILLAGERS],
}

/// Returns the handles that keep the scripts running.
pub fn start<H: Host, C: Clock>(host: &Rc<H>, steps: &Rc<Steps<C>>) -> Vec<Box<dyn Any>> {
    let game = Rc::new(Game {
        host: host.clone(),
        steps: steps.clone(),
        door_opened: array::from_fn(|_| H::Event::default()),
        hurt: array::from_fn(|_| H::Event::default()),
    });
    let mut tasks: Vec<Box<dyn Any>> = Vec::new();
    for id in 0..VILLAGERS {
        tasks.push(Box::new(host.spawn(Role::Villager, game.clone().live(id))));
    }
    for house in 0..HOUSES {
        tasks.push(Box::new(host.spawn(Role::Level, game.clone().open_door(house))));
    }
    for _ in 0..TORCHES {
        tasks.push(Box::new(host.spawn(Role::Level, game.clone().flicker())));
    }
    tasks.push(Box::new(host.spawn(Role::Level, game.clone().bombard())));
    tasks.push(Box::new(host.spawn(Role::Level, game.roam())));
    tasks
}

impl<H: Host, C: Clock> Game<H, C> {
    /// A blast drops the errand, wherever that has got to.
    async fn live(self: Rc<Self>, id: usize) {
        self.steps.take(DECIDE);
        loop {
            select(pin!(self.host.wait(&self.hurt[id])), pin!(self.visit_houses(id))).await;
            self.steps.take(FIND_COVER);
        }
    }

    async fn visit_houses(self: &Rc<Self>, mut choice: usize) {
        loop {
            self.host.spawn(Role::Search, self.clone().search()).await;
            for _ in 0..60 + self.steps.take(DECIDE) % 200 {
                self.host.physics_step().await;
                self.steps.take(STEER);
            }
            self.host.wait(&self.door_opened[choice % HOUSES]).await;
            self.steps.take(DECIDE);
            self.host.sleep(Duration::from_millis(300)).await;
            choice = self.steps.take(DECIDE);
        }
    }

    async fn search(self: Rc<Self>) {
        for _ in 0..2 + self.steps.take(DECIDE) % 16 {
            self.host.yield_if_needed().await;
            self.steps.take(SEARCH);
        }
    }

    async fn open_door(self: Rc<Self>, house: usize) {
        loop {
            self.steps.take(DECIDE);
            self.host.emit(&self.door_opened[house]);
            self.host.sleep(Duration::from_millis(300 + 15 * house as u64)).await;
        }
    }

    async fn flicker(self: Rc<Self>) {
        loop {
            self.steps.take(FLICKER);
            self.host.next_frame().await;
        }
    }

    async fn bombard(self: Rc<Self>) {
        loop {
            let first = self.steps.take(DECIDE) % (VILLAGERS - VICTIMS);
            self.hurt[first..][..VICTIMS].iter().for_each(|hurt| self.host.emit(hurt));
            self.host.sleep(Duration::from_millis(400)).await;
        }
    }

    /// The player moves on as soon as the view has loaded, so streaming never rests.
    async fn roam(self: Rc<Self>) {
        let mut chunks = Vec::with_capacity(VIEW);
        self.steps.take(DECIDE);
        loop {
            for _ in 0..VIEW {
                chunks.push(self.host.spawn(Role::Chunk, self.clone().load_chunk()));
                self.host.yield_if_needed().await;
                self.steps.take(DECIDE);
            }
            for chunk in chunks.drain(..) {
                chunk.await;
                self.steps.take(DECIDE);
            }
        }
    }

    async fn load_chunk(self: Rc<Self>) {
        self.steps.take(DECIDE);
        self.host.job().await;
        self.steps.take(DECIDE);
        let _permit = self.host.permit().await;
        self.steps.take(DECIDE);
        self.host.job().await;
        self.steps.take(UPLOAD);
    }
}
