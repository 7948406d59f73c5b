//! The short ways through a turn change nothing that a game can see.
//!
//! While any group has a share, every turn takes the long way. So each random program is played with
//! and without an empty group that has one.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use framewise::{Group, ManualClock, Priority, Spawner, Task, yield_frame, yield_now};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};

use crate::support::*;

const FRAME_BUDGET: Duration = Duration::from_micros(200);

struct Stage {
    clock: ManualClock,
    rng: RefCell<Rng>,
    /// Which task took each step.
    steps: Log<usize>,
    /// What a step costs for a loop, a relay and a one-shot.
    costs: [Duration; 3],
    root: Spawner,
    groups: [Group; 2],
    tasks: RefCell<Vec<Option<Task<()>>>>,
    relays: RefCell<Vec<UnboundedSender<()>>>,
}

impl Stage {
    fn below(&self, limit: usize) -> usize {
        self.rng.borrow_mut().usize(..limit)
    }

    /// Takes a step, which now and then changes something.
    fn step(self: &Rc<Self>, task: usize, cost: Duration) {
        self.clock.advance(cost);
        self.steps.push(task);
        let other = [task, self.below(self.tasks.borrow().len())][self.below(2)];
        let group = &self.groups[self.below(2)];
        match self.below(400) {
            0..2 => drop(self.tasks.borrow_mut()[other].take()),
            2..4 => {
                let priority = [Priority::High, Priority::Normal, Priority::Low][self.below(3)];
                self.tasks.borrow()[other].iter().for_each(|task| task.set_priority(priority));
            }
            4 => group.pause(),
            5..12 => group.resume(),
            12..16 => self.send(),
            16 => self.spawn(),
            _ => {}
        }
    }

    fn send(&self) {
        let relays = self.relays.borrow();
        if !relays.is_empty() {
            let _ = relays[self.below(relays.len())].unbounded_send(());
        }
    }

    fn spawn(self: &Rc<Self>) {
        let spawner = self.groups.get(self.below(4)).map_or(self.root.clone(), Group::spawner);
        let (spawner, kind) = (spawner.with_time_slice(us([5, 250][self.below(2)])), self.below(8));
        for _ in 0..if kind == 0 { 20 } else { 1 } {
            let (stage, number) = (self.clone(), self.tasks.borrow().len());
            let task = match kind {
                0 => spawner.spawn(async move { stage.step(number, stage.costs[2]) }),
                1 => spawner.spawn(switch(stage, number)),
                2..5 => spawner.spawn(each_frame(stage, number)),
                _ => {
                    let (sender, receiver) = unbounded();
                    self.relays.borrow_mut().push(sender);
                    spawner.spawn(relay(stage, number, receiver))
                }
            };
            self.tasks.borrow_mut().push(Some(task));
        }
    }
}

async fn switch(stage: Rc<Stage>, number: usize) {
    for _ in 0..300 {
        yield_now().await;
        stage.step(number, stage.costs[0]);
    }
}

async fn each_frame(stage: Rc<Stage>, number: usize) {
    loop {
        yield_frame().await;
        stage.step(number, stage.costs[0]);
    }
}

async fn relay(stage: Rc<Stage>, number: usize, mut messages: UnboundedReceiver<()>) {
    while messages.next().await.is_some() {
        stage.step(number, stage.costs[1]);
        if stage.below(20) > 0 {
            stage.send();
        }
    }
}

/// For each frame: its steps, its turns and its time. Then the groups' time.
type Seen = (Vec<(Vec<usize>, usize, Duration)>, [Duration; 2]);

fn play(seed: u64, takes_long_way: bool) -> Seen {
    let (mut game, mut rng) = (Game::new(), Rng::with_seed(seed));
    let empty = game.group();
    if takes_long_way {
        empty.set_max_share(0.5);
    }
    let costs = [[300, 2_500][rng.usize(..2)], 400, 200].map(Duration::from_nanos);
    let stage = Rc::new(Stage {
        clock: game.clock.clone(),
        rng: rng.into(),
        steps: Log::default(),
        costs,
        root: game.spawner(),
        groups: [game.group(), game.group()],
        tasks: RefCell::default(),
        relays: RefCell::default(),
    });
    (0..30).for_each(|_| stage.spawn());

    let frame = |_| {
        stage.send();
        let report = game.frame_with(FRAME_BUDGET);
        (stage.steps.take(), report.polls, report.elapsed)
    };
    let frames = (0..20).map(frame).collect();
    (frames, stage.groups.each_ref().map(Group::busy))
}

#[test]
fn they_give_the_same_turns_in_the_same_order_as_the_long_way() {
    for seed in 0..40 {
        let (short, long) = (play(seed, false), play(seed, true));
        for (frame, (short, long)) in short.0.iter().zip(&long.0).enumerate() {
            assert_eq!(short, long, "frame {frame} of seed {seed}");
        }
        assert_eq!(short.1, long.1, "seed {seed}");
    }
}
