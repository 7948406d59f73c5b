//! Recorded loads, and their replay on framewise and on plain queues.
//!
//! Tests include this file too, so it uses nothing else of the benchmark.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use framewise::{Executor, ManualClock, yield_if_needed, yield_sized};

pub const BUDGET: Duration = Duration::from_millis(2);
/// Before each frame, new tasks take the place of those that have ended.
pub const TASKS: usize = 400;
pub const WARM_UP: usize = 100;
pub const FRAMES: usize = 2_000;
/// The folder of the recordings that `benches/recorder` made.
pub const LOADS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/recorded/loads");

const REST_OF_FRAME: Duration = Duration::from_millis(14);
/// A frame cannot end on the very nanosecond on the real clock.
const REAL_TOLERANCE: Duration = Duration::from_micros(20);
/// Any longer is surely a mistake of units, and would take days to replay on the real clock.
const LONGEST_STEP: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub size: usize,
    pub cost: Duration,
}

impl Step {
    fn parse(word: &str) -> Option<Self> {
        let (size, nanos) = word.split_once(':')?;
        let cost = Duration::from_nanos(nanos.parse().ok()?);
        (cost <= LONGEST_STEP).then_some(Self { size: size.parse().ok()?, cost })
    }
}

/// Some tasks, each with at least one step.
#[derive(Clone, Debug)]
pub struct Recording(Vec<Rc<[Step]>>);

impl Recording {
    /// A line is a task, and each of its words is a step, as `size:nanoseconds`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let task = |(line, number): (&str, usize)| {
            let fault = |word| {
                format!("line {number}: `{word}` is not `size:nanoseconds`, of at most a second")
            };
            line.split_whitespace()
                .map(|word| Step::parse(word).ok_or_else(|| fault(word)))
                .collect()
        };
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        let tasks: Vec<_> = lines.map(task).collect::<Result<_, _>>()?;
        if tasks.is_empty() { Err("it has no steps".into()) } else { Ok(Self(tasks)) }
    }

    pub fn read(path: impl AsRef<Path>) -> Result<Self, String> {
        let text = std::fs::read_to_string(&path).map_err(|error| error.to_string());
        let recording = text.and_then(|text| Self::parse(&text));
        recording.map_err(|error| format!("{}: {error}", path.as_ref().display()))
    }

    /// The same work on a slower machine.
    pub fn slowed(&self, times: u32) -> Self {
        let slow = |step: &Step| Step { cost: step.cost * times, ..*step };
        Self(self.0.iter().map(|task| task.iter().map(slow).collect()).collect())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheduler {
    /// Tasks from one line, which await `yield_if_needed` before each step.
    Framewise,
    /// The same with `yield_sized`.
    FramewiseSized,
    /// Takes one step of each task in turn, while more than `margin` of the budget is left.
    Queue { margin: Duration },
}

impl Scheduler {
    pub const PLAIN_QUEUE: Self = Self::Queue { margin: Duration::ZERO };

    /// The queue with the least margin, to a microsecond, that is late in at most 1% of this
    /// recording's frames. No game could know it beforehand. Where about 1% of the steps are longer
    /// than the budget, that margin is all of it, and the queue does nothing.
    pub fn best_margin(recording: &Recording) -> Self {
        let queue = |micros| Self::Queue { margin: Duration::from_micros(micros) };
        let margins: Vec<_> = (0..BUDGET.as_micros() as u64).collect();
        queue(
            margins.partition_point(|&micros| queue(micros).replay(recording).late() > 0.01) as u64
        )
    }

    /// Replays on the manual clock, so the outcome is the same on every machine.
    pub fn replay(self, recording: &Recording) -> Outcome {
        let mut replay = Replay::new(self, recording, Clock::Manual(ManualClock::new()));
        replay.play(FRAMES);
        replay.outcome
    }
}

pub enum Clock {
    Manual(ManualClock),
    /// Steps spin for their recorded time, and each frame follows the last at once.
    Real,
}

impl Clock {
    fn now(&self) -> Instant {
        match self {
            Self::Manual(clock) => clock.now(),
            Self::Real => Instant::now(),
        }
    }
}

/// What the tasks of one replay share.
struct Stage {
    clock: Clock,
    recording: Recording,
    /// Seeded, so that every scheduler is given the same tasks in the same order.
    random: RefCell<fastrand::Rng>,
    alive: Cell<usize>,
    worked: Cell<Duration>,
}

impl Stage {
    fn new_tasks(&self) -> impl Iterator<Item = Rc<[Step]>> {
        let tasks = &self.recording.0;
        // `usize` would draw other numbers on a 32-bit machine.
        let draw = |_| tasks[self.random.borrow_mut().u32(..tasks.len() as u32) as usize].clone();
        (self.alive.replace(TASKS)..TASKS).map(draw)
    }

    fn take(&self, step: Step) {
        match &self.clock {
            Clock::Manual(clock) => clock.advance(step.cost),
            Clock::Real => {
                let end = Instant::now() + step.cost;
                while Instant::now() < end {}
            }
        }
        self.worked.set(self.worked.get() + step.cost);
    }

    fn end_task(&self) {
        self.alive.set(self.alive.get() - 1);
    }
}

/// A scheduler with its tasks.
enum Runner {
    Framewise {
        executor: Executor,
        sized: bool,
    },
    /// Each task is queued with the number of its next step.
    Queue {
        tasks: VecDeque<(Rc<[Step]>, usize)>,
        margin: Duration,
    },
}

impl Runner {
    fn spawn(&mut self, steps: Rc<[Step]>, stage: &Rc<Stage>) {
        match self {
            Self::Framewise { executor, sized } => {
                let (stage, sized) = (stage.clone(), *sized);
                let task = async move {
                    for &step in steps.iter() {
                        if sized {
                            yield_sized(step.size).await;
                        } else {
                            yield_if_needed().await;
                        }
                        stage.take(step);
                    }
                    stage.end_task();
                };
                executor.spawn(task).detach();
            }
            Self::Queue { tasks, .. } => tasks.push_back((steps, 0)),
        }
    }

    fn run_until(&mut self, deadline: Instant, stage: &Stage) {
        match self {
            Self::Framewise { executor, .. } => drop(executor.run_until(deadline)),
            Self::Queue { tasks, margin } => {
                while stage.clock.now() + *margin < deadline
                    && let Some((steps, next)) = tasks.pop_front()
                {
                    stage.take(steps[next]);
                    if next + 1 < steps.len() {
                        tasks.push_back((steps, next + 1));
                    } else {
                        stage.end_task();
                    }
                }
            }
        }
    }
}

/// A replay that can be played a few frames at a time.
pub struct Replay {
    stage: Rc<Stage>,
    runner: Runner,
    pub outcome: Outcome,
}

impl Replay {
    /// Plays the warm-up, which does not count.
    pub fn new(scheduler: Scheduler, recording: &Recording, clock: Clock) -> Self {
        let (builder, tolerance) = match &clock {
            Clock::Manual(clock) => {
                (Executor::builder().manual_clock(clock.clone()), Duration::ZERO)
            }
            Clock::Real => (Executor::builder(), REAL_TOLERANCE),
        };
        let runner = match scheduler {
            Scheduler::Framewise | Scheduler::FramewiseSized => Runner::Framewise {
                executor: builder.build(),
                sized: scheduler == Scheduler::FramewiseSized,
            },
            Scheduler::Queue { margin } => Runner::Queue { tasks: VecDeque::new(), margin },
        };
        let stage = Rc::new(Stage {
            clock,
            recording: recording.clone(),
            random: RefCell::new(fastrand::Rng::with_seed(1)),
            alive: Cell::new(0),
            worked: Cell::default(),
        });
        let mut replay = Self { stage, runner, outcome: Outcome { frames: Vec::new(), tolerance } };
        replay.play(WARM_UP);
        replay.outcome.frames.clear();
        replay
    }

    pub fn play(&mut self, frames: usize) {
        let stage = &self.stage;
        for _ in 0..frames {
            stage.new_tasks().for_each(|steps| self.runner.spawn(steps, stage));
            let start = stage.clock.now();
            self.runner.run_until(start + BUDGET, stage);
            let elapsed = stage.clock.now() - start;
            self.outcome.frames.push(Frame { elapsed, worked: stage.worked.take() });
            if let Clock::Manual(clock) = &stage.clock {
                clock.advance(REST_OF_FRAME);
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub elapsed: Duration,
    /// The part of it that went to steps.
    pub worked: Duration,
}

/// Few late frames are easy to get by doing little, so read `late` and `used` together.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub frames: Vec<Frame>,
    tolerance: Duration,
}

impl Outcome {
    /// The part of the frames that ended after their deadline, from 0 to 1.
    pub fn late(&self) -> f64 {
        let late = self.frames.iter().filter(|frame| frame.elapsed > BUDGET + self.tolerance);
        late.count() as f64 / self.frames.len() as f64
    }

    /// The overrun that 99% of all frames stay within.
    pub fn p99_overrun(&self) -> Duration {
        let mut times: Vec<_> = self.frames.iter().map(|frame| frame.elapsed).collect();
        times.sort_unstable();
        times[(times.len() * 99).div_ceil(100) - 1].saturating_sub(BUDGET)
    }

    /// The part of the budget that went to steps, from 0 to 1. An overrun earns nothing.
    pub fn used(&self) -> f64 {
        let worked: Duration = self.frames.iter().map(|frame| frame.worked.min(BUDGET)).sum();
        worked.div_duration_f64(BUDGET) / self.frames.len() as f64
    }
}
