//! Plays a program on a real executor.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, ManualClock};

use crate::model::{Event, Model, Ready, model, require};
use crate::probes::spawn_task;
use crate::program::{Combinator, Ending, Move, Op, Program, Rival, TaskSpec, Wait};
use crate::stage::{Stage, micros};

/// How many frames may pass without progress, for each frame that work may wait at the head of a
/// queue. A step may be behind several endless tasks, each behind a rotation of all the queues.
const PATIENCE: u64 = 60;

/// An engine's pool, which runs only when it is told to.
#[derive(Default)]
struct Pool {
    queue: RefCell<Vec<Box<dyn FnOnce() + Send>>>,
    running: Cell<bool>,
}

impl Pool {
    fn submit(&self, work: Box<dyn FnOnce() + Send>) {
        if self.running.get() { work() } else { self.queue.borrow_mut().push(work) }
    }

    fn run(&self) {
        self.queue.take().into_iter().for_each(|work| work());
    }
}

struct Game {
    executor: Executor,
    stage: Rc<Stage>,
    pool: Rc<Pool>,
}

/// Returns all that happened, or the first breach of the contract.
pub fn play(program: &Program) -> Result<Vec<Event>, String> {
    let (clock, pool) = (ManualClock::new(), Rc::new(Pool::default()));
    model(|m| {
        *m = Model::default();
        (m.clock, m.overdue_after, m.external_pool) =
            (clock.clone(), program.overdue_after, program.external_pool);
    });
    let mut builder = Executor::builder()
        .manual_clock(clock)
        .overdue_after(program.overdue_after)
        .on_failure(|_, error| model(|m| m.reported(error.to_string())));
    if program.external_pool {
        let pool = pool.clone();
        builder = builder.external_pool(move |work| pool.submit(work));
    }
    let executor = builder.build();
    let stage = Stage::new(executor.spawner());
    let parent = stage.new_group(None);
    stage.new_group(Some(parent));

    let mut game = Game { executor, stage, pool };
    program.moves.iter().for_each(|next| game.make(next));
    if let Ending::Finish { budget, rival } = &program.ending {
        if let Some((priority, rival)) = rival {
            game.spawn_endless(*priority, rival);
        }
        game.finish(*budget);
    }

    let Game { executor, stage, pool } = game;
    model(|m| m.closed = true);
    drop(executor);
    pool.run();
    stage.check_results();
    model(|m| {
        m.check_remains();
        require!(m, Rc::strong_count(&stage) == 1, "a future has leaked");
        m.breach.take().map_or_else(|| Ok(std::mem::take(&mut m.log)), Err)
    })
}

impl Game {
    fn make(&mut self, next: &Move) {
        match *next {
            Move::Act(ref act) => self.stage.act(act),
            Move::Spawn(ref spec) => self.stage.spawn(spec),
            Move::Frame { budget, delta_ms } => {
                let delta = Duration::from_millis(delta_ms);
                self.executor.set_frame_delta(Some(delta));
                model(|m| m.begin_frame(delta));
                let report = self.executor.run_until(model(|m| m.begin_tick(micros(budget), true)));
                model(|m| m.end_tick(&report, true));
            }
            Move::ResumeUntil(budget) => {
                let deadline = model(|m| m.begin_tick(micros(budget), false));
                let report = self.executor.resume_until(deadline);
                model(|m| m.end_tick(&report, false));
            }
            Move::Flush => {
                // Where `flush` would hang, this fails.
                let settled = self.flush(Duration::from_secs(60));
                model(|m| {
                    require!(m, settled, "a flush cannot end");
                });
            }
            Move::FlushUntil(budget) => drop(self.flush(micros(budget))),
            Move::RunPool => self.pool.run(),
        }
        self.stage.check_group_sizes();
        let asleep = self.executor.next_tick().is_none();
        model(|m| {
            let timed = |&(task, ready): &(usize, Ready)| {
                matches!(ready, Ready::AfterFrame(_) | Ready::SeenSignalled(..)) && m.may_run(task)
            };
            let needs_tick = !m.ready_waits().is_empty() || m.waits.values().any(timed);
            require!(m, !(asleep && needs_tick), "`next_tick` misses one of {:?}", m.waits);
        });
    }

    fn flush(&mut self, budget: Duration) -> bool {
        self.pool.running.set(true);
        self.pool.run();
        let settled = self.executor.flush_until(model(|m| m.begin_tick(budget, false)));
        self.pool.running.set(false);
        model(|m| m.end_flush(settled));
        settled
    }

    fn spawn_endless(&self, priority: framewise::Priority, rival: &Rival) {
        let for_ever = Op::Steps(Wait::Sleep { ms: u64::from(u32::MAX) }, 0, 1);
        let script = vec![Op::Beside(Combinator::Shared, rival.clone(), vec![for_ever])];
        let spec = TaskSpec {
            priority,
            group: None,
            slice: None,
            first_cost: 0,
            script,
            destructor: None,
        };
        let task = spawn_task(&self.stage, &spec, None);
        model(|m| m.tasks[task.id].endless = true);
        task.detach();
    }

    fn finish(&mut self, budget: u64) {
        model(|m| m.progress_in = m.frame);
        while model(|m| m.breach.is_none() && !m.unfinished().is_empty()) {
            self.stage.clear_the_way();
            self.pool.run();
            self.make(&Move::Frame { budget, delta_ms: 16 });
            let rounds = model(|m| {
                (m.frame - m.progress_in) / (PATIENCE * (u64::from(m.overdue_after) + 2))
            });
            if rounds > 0 && model(|m| m.tasks.iter().any(|task| task.hogs && task.drops == 0)) {
                return;
            }
            // A task pays for a long step by sitting out up to eight rounds, which is not starving.
            model(|m| {
                require!(m, rounds < 10, "{:?} starve, waiting for {:?}", m.unfinished(), m.waits);
            });
        }
    }
}
