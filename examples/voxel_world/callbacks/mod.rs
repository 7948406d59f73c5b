//! The game on a callback queue: look at the clock, run the next item, until the time is up.
//!
//! It has all that the framewise version has: the same chunks, priorities, pool and budget, work that
//! is cancelled once nobody wants it, and near tiles first. What it cannot know is whether the next
//! item will fit.

mod chores;
mod lanes;
mod pool;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Instant;

use crate::game::script::AgentId;
use crate::game::{Level, TilePos, World, save};
use crate::play::Scheduler;
use lanes::{Lanes, Priority, Ticket};
use pool::Pool;

type Callback = Box<dyn FnOnce(&mut Callbacks, &mut World)>;
type Reply = Box<dyn FnOnce(&mut Callbacks, &mut World) + Send>;

pub struct Callbacks {
    level: Rc<Level>,
    queue: Lanes<Callback>,
    /// Without a pool, jobs run on the main thread.
    pool: Option<Pool<Reply>>,
    keeps_budget: bool,
    frame: u64,
    tiles: HashMap<TilePos, Ticket>,
    searches: HashMap<AgentId, Ticket>,
    streaming: chores::Timer,
    sky: chores::Timer,
    autosave: chores::Timer,
}

impl Callbacks {
    /// Does all work on the main thread, in the frame that asks for it.
    pub fn at_once(level: &Rc<Level>) -> Self {
        Self {
            level: level.clone(),
            queue: Lanes::default(),
            pool: None,
            keeps_budget: false,
            frame: 0,
            tiles: HashMap::new(),
            searches: HashMap::new(),
            streaming: chores::Timer::default(),
            sky: chores::Timer::default(),
            autosave: chores::Timer::default(),
        }
    }

    pub fn with_budget_and_pool(level: &Rc<Level>, workers: usize) -> Self {
        Self { pool: Some(Pool::new(workers)), keeps_budget: true, ..Self::at_once(level) }
    }

    fn post(&mut self, ticket: &Ticket, callback: impl FnOnce(&mut Self, &mut World) + 'static) {
        self.queue.push_back(ticket.clone(), Box::new(callback));
    }

    /// Queues the next chunk of some work ahead of its equals, so that one finishes at a time.
    fn resume(&mut self, ticket: &Ticket, callback: impl FnOnce(&mut Self, &mut World) + 'static) {
        self.queue.push_front(ticket.clone(), Box::new(callback));
    }

    fn submit<T: Send + 'static>(
        &mut self,
        ticket: &Ticket,
        job: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut Self, &mut World, T) + Send + 'static,
    ) {
        match &mut self.pool {
            Some(pool) => pool.submit(ticket.clone(), || -> Reply {
                let result = job();
                Box::new(|game, world| then(game, world, result))
            }),
            None => self.post(ticket, |game, world| then(game, world, job())),
        }
    }

    /// Returns whether work is left over.
    fn run(&mut self, world: &mut World, deadline: Option<Instant>) -> bool {
        loop {
            while let Some((ticket, reply)) = self.pool.as_mut().and_then(Pool::try_take) {
                self.queue.push_back(ticket, reply);
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return !self.queue.is_empty();
            }
            let Some((ticket, callback)) = self.queue.pop() else { return false };
            if !ticket.is_cancelled() {
                callback(self, world);
            }
        }
    }

    fn hurry_near_tiles(&mut self, player: TilePos) {
        let near = player.near().filter_map(|pos| self.tiles.get(&pos));
        if near.filter(|ticket| ticket.set_priority(Priority::High)).count() > 0 {
            self.queue.sort();
            self.pool.iter().for_each(Pool::sort);
        }
    }
}

impl Scheduler for Callbacks {
    fn load(&mut self, world: &mut World) {
        self.stream_tiles(world, 0);
        self.run(world, None);
        while let Some((ticket, reply)) = self.pool.as_mut().and_then(Pool::take) {
            self.queue.push_back(ticket, reply);
            self.run(world, None);
        }
    }

    fn frame(&mut self, world: &mut World, deadline: Instant) -> bool {
        self.frame += 1;
        self.command_agents(world);
        self.fly_projectiles(world);
        self.fire_timers();
        self.post(&Ticket::new(Priority::High), |game, world| game.hurry_near_tiles(world.player));
        self.run(world, self.keeps_budget.then_some(deadline))
    }

    fn quit(mut self, world: &mut World) {
        self.begin_save(world, save::ON_QUIT);
        self.run(world, None);
        // Dropping the pool finishes the jobs that have not been cancelled.
    }
}
