//! Plays a program on a real executor.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use framewise::{Executor, ManualClock, Priority};

use crate::model::{Event, Model, Ready, model, require};
use crate::probes::{HeldTask, spawn_task};
use crate::program::{
    Churn, Combinator, Costs, Ending, Move, Op, PHASES, Program, Rival, TaskSpec, Wait,
};
use crate::referee::Kind;
use crate::stage::{Stage, micros};

/// What the clock moves by before each frame.
const BETWEEN_FRAMES: Duration = Duration::from_millis(16);

/// Enough frames for a priority whose tasks keep being given up to show that it starves.
const FRAMES_OF_CHURN: u64 = 30;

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
    let stage = Stage::new(&executor);
    let parent = stage.new_group(None);
    stage.new_group(Some(parent));

    let mut game = Game { executor, stage, pool };
    program.moves.iter().for_each(|next| game.make(next));
    if let Ending::Finish { budget, rival, churn } = &program.ending {
        if let Some((priority, rival)) = rival {
            game.spawn_endless(*priority, rival);
        }
        game.finish(*budget, churn.as_ref());
    }

    let Game { executor, stage, pool } = game;
    model(|m| m.closed = true);
    drop(executor);
    pool.run();
    stage.check_results();
    stage.check_permits();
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
            Move::Replace(index, ref spec) => self.stage.replace(index, spec),
            Move::NewRealTimeGroup => self.stage.new_real_time_group(&self.executor),
            Move::Frame { budget, delta_ms } => {
                let delta = Duration::from_millis(delta_ms);
                self.executor.set_frame_delta(Some(delta));
                let deadline = model(|m| {
                    m.clock.advance(BETWEEN_FRAMES);
                    m.begin_frame(delta);
                    m.begin_tick(Kind::Frame, micros(budget))
                });
                let report = self.executor.run_until(deadline);
                model(|m| m.end_tick(&report));
            }
            Move::ResumeUntil(budget) => {
                let deadline = model(|m| m.begin_tick(Kind::Resume, micros(budget)));
                let report = self.executor.resume_until(deadline);
                model(|m| m.end_tick(&report));
            }
            Move::ResumeWhile(budget, times) => {
                self.pool.running.set(true);
                self.pool.run();
                let deadline = model(|m| m.begin_tick(Kind::Resume, micros(budget)));
                let mut holds = 0..times;
                let report = self.executor.resume_while(deadline, || holds.next().is_some());
                self.pool.running.set(false);
                model(|m| m.end_tick(&report));
            }
            Move::RunPhase(phase, budget) => {
                let deadline = model(|m| m.begin_tick(Kind::Phase(phase), micros(budget)));
                let report = self.executor.run_phase(&self.stage.phases[phase], deadline);
                model(|m| m.end_tick(&report));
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
        self.stage.check_permits();
        let asleep = self.executor.next_tick().is_none();
        model(|m| {
            let needs_frame = m.waits.values().any(|wait| {
                matches!(wait.ready, Ready::AfterFrame(_) | Ready::SeenSignalled(..))
                    && m.pollers(wait.owner).into_iter().any(|task| m.may_run(task))
            });
            let needs_tick = needs_frame || !m.due().is_empty();
            require!(m, !(asleep && needs_tick), "`next_tick` misses one of {:?}", m.waits);
        });
    }

    fn flush(&mut self, budget: Duration) -> bool {
        self.pool.running.set(true);
        self.pool.run();
        let settled = self.executor.flush_until(model(|m| m.begin_tick(Kind::Flush, budget)));
        self.pool.running.set(false);
        model(|m| m.end_flush(settled));
        settled
    }

    fn spawn_endless(&self, priority: Priority, rival: &Rival) {
        let for_ever = Op::Steps(Wait::Sleep { ms: u64::from(u32::MAX) }, Costs::Steady(0), 1);
        let script = vec![Op::Beside(Combinator::Plain, rival.clone(), vec![for_ever])];
        let task = spawn_task(&self.stage, &TaskSpec::plain(priority, 0, script), None, None);
        model(|m| m.tasks[task.id].endless = true);
        task.detach();
    }

    fn churn(&self, churn: &Churn, last: Option<HeldTask>) -> HeldTask {
        let family = last.as_ref().map(|last| model(|m| m.tasks[last.id].family));
        let spec = TaskSpec::plain(churn.priority, churn.cost, Vec::new());
        let task = spawn_task(&self.stage, &spec, None, last.filter(|_| churn.replaces));
        model(|m| {
            (m.tasks[task.id].endless, m.tasks[task.id].family) = (true, family.unwrap_or(task.id));
        });
        task
    }

    /// Runs until all is done. If it never would be, a watch breaks the contract and ends this.
    fn finish(&mut self, budget: u64, churn: Option<&Churn>) {
        let until = model(|m| m.frame) + churn.map_or(0, |_| FRAMES_OF_CHURN);
        let mut churned = None;
        while model(|m| m.breach.is_none() && (m.frame < until || !m.unfinished().is_empty())) {
            self.stage.clear_the_way();
            self.pool.run();
            churned = churn.map(|churn| self.churn(churn, churned.take()));
            self.make(&Move::Frame { budget, delta_ms: 16 });
            for phase in 0..PHASES {
                let waits_for_it = |ready| matches!(ready, Ready::Phase(its, _) if its == phase);
                if model(|m| m.waits.values().any(|wait| waits_for_it(wait.ready))) {
                    self.make(&Move::RunPhase(phase, budget));
                }
            }
            model(Model::check_for_a_hang);
        }
    }
}
