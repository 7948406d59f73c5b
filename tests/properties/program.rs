//! Random programs: what the game does between ticks, and what its tasks do in them.
//!
//! An index picks, modulo their number, among the tasks or groups that exist when it is used. So
//! every program is valid, and stays so as it shrinks.

use framewise::Priority;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;

pub type Micros = u64;
pub type Script = Vec<Op>;

pub const SIGNALS: usize = 2;

#[derive(Clone, Debug)]
pub struct Program {
    pub overdue_after: u32,
    /// Jobs go to a pool that the game runs by hand, instead of running inside ticks.
    pub external_pool: bool,
    pub moves: Vec<Move>,
    pub ending: Ending,
}

#[derive(Clone, Debug)]
pub enum Ending {
    /// Drop the executor with everything in flight.
    Quit,
    /// Run frames until all is done, perhaps beside a task that never is.
    Finish { budget: Micros, rival: Option<(Priority, Rival)> },
}

/// What the game does.
#[derive(Clone, Debug)]
pub enum Move {
    Act(Act),
    Spawn(TaskSpec),
    Frame { budget: Micros, delta_ms: u64 },
    ResumeUntil(Micros),
    Flush,
    FlushUntil(Micros),
    RunPool,
}

/// What the game, a task or a destructor can do without waiting.
#[derive(Clone, Debug)]
pub enum Act {
    Cancel(usize),
    Detach(usize),
    SetPriority(usize, Priority),
    WakeSpuriously(usize),
    Signal(usize),
    DetachJob(JobSpec),
    NewGroup { parent: Option<usize> },
    CancelGroup(usize),
    DropGroup(usize),
    Pause(usize),
    Resume(usize),
    Scale(usize, f64),
}

#[derive(Clone, Debug)]
pub struct TaskSpec {
    pub priority: Priority,
    pub group: Option<usize>,
    /// `Micros::MAX` never ends.
    pub slice: Option<Micros>,
    pub first_cost: Micros,
    pub script: Script,
    pub destructor: Option<Destructor>,
}

#[derive(Clone, Debug)]
pub struct Destructor {
    pub cost: Micros,
    pub act: Option<Act>,
    pub spawns: bool,
    pub panics: bool,
}

#[derive(Clone, Debug)]
pub struct JobSpec {
    pub priority: Priority,
    pub cost: Micros,
    pub must_finish: bool,
    pub panics: bool,
}

/// What a branch of a task does.
#[derive(Clone, Debug)]
pub enum Op {
    /// Wait, then take a step of this cost; so many times.
    Steps(Wait, Micros, u8),
    Act(Act),
    /// Wait for a signal, which framewise knows nothing of.
    Foreign(usize),
    Panic,
    Spawn(Box<TaskSpec>),
    AwaitTask(Box<TaskSpec>, Micros),
    AwaitGroup(Vec<TaskSpec>, Micros),
    All(Combinator, Vec<Script>),
    First(Combinator, Vec<Script>),
    /// Run the script beside a branch that never ends, and that is polled first.
    Beside(Combinator, Rival, Script),
    Timeout {
        ms: u64,
        script: Script,
        cost: Micros,
    },
}

#[derive(Clone, Debug)]
pub enum Wait {
    YieldFrame,
    YieldIfNeeded,
    YieldNow,
    Sleep {
        ms: u64,
    },
    Interval {
        ms: u64,
    },
    Frames,
    UntilSignal(usize),
    /// A paced stream that has an item at each signal, or always.
    Paced(Option<usize>),
    Job(JobSpec),
}

/// An endless loop of one wait and one step.
#[derive(Clone, Debug)]
pub struct Rival(pub Wait, pub Micros);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combinator {
    /// Polls every branch with the task's own waker, as `join!` and `select!` do.
    Shared,
    /// `FuturesUnordered`, which polls only the branches whose own wakers have fired.
    Unordered,
}

/// How often each kind of thing comes up, so that one kind of program does not drown the others.
#[derive(Clone, Copy)]
pub struct Mix {
    pub spawns: u32,
    pub acts: u32,
    pub combinators: u32,
    pub timers: u32,
    pub jobs: u32,
}

fn priority() -> impl Strategy<Value = Priority> {
    use Priority::*;
    select(&[Normal, Normal, High, Low, Critical][..])
}

/// From free to larger than any budget.
fn cost() -> impl Strategy<Value = Micros> {
    select(&[0, 0, 1, 10, 100, 300, 900, 1_500, 3_000][..])
}

fn budget() -> impl Strategy<Value = Micros> {
    select(&[2_000, 2_000, 2_000, 0, 1, 300, 20_000][..])
}

fn millis() -> impl Strategy<Value = u64> {
    select(&[0, 1, 15, 16, 17, 32, 50][..])
}

fn index() -> impl Strategy<Value = usize> {
    0..6_usize
}

fn combinator() -> impl Strategy<Value = Combinator> {
    select(&[Combinator::Shared, Combinator::Unordered][..])
}

fn job() -> impl Strategy<Value = JobSpec> {
    (priority(), cost(), prop::bool::weighted(0.2), prop::bool::weighted(0.05)).prop_map(
        |(priority, cost, must_finish, panics)| JobSpec { priority, cost, must_finish, panics },
    )
}

fn act() -> BoxedStrategy<Act> {
    // Powers of two keep game time exact, so the model needs no tolerance.
    let scale = select(&[1.0, 0.0, 0.5, 2.0, 4.0][..]);
    prop_oneof![
        2 => index().prop_map(Act::Cancel),
        1 => index().prop_map(Act::Detach),
        3 => (index(), priority()).prop_map(|(task, to)| Act::SetPriority(task, to)),
        2 => index().prop_map(Act::WakeSpuriously),
        4 => (0..SIGNALS).prop_map(Act::Signal),
        1 => job().prop_map(Act::DetachJob),
        1 => weighted(0.7, index()).prop_map(|parent| Act::NewGroup { parent }),
        1 => index().prop_map(Act::CancelGroup),
        1 => index().prop_map(Act::DropGroup),
        3 => index().prop_map(Act::Pause),
        4 => index().prop_map(Act::Resume),
        3 => (index(), scale).prop_map(|(group, scale)| Act::Scale(group, scale)),
    ]
    .boxed()
}

/// A wait that needs nothing but time.
fn own_wait(mix: Mix) -> BoxedStrategy<Wait> {
    prop_oneof![
        3 => Just(Wait::YieldIfNeeded),
        2 => Just(Wait::YieldFrame),
        2 => Just(Wait::YieldNow),
        1 => Just(Wait::Frames),
        1 => Just(Wait::Paced(None)),
        mix.timers => millis().prop_map(|ms| Wait::Sleep { ms }),
        mix.timers => millis().prop_map(|ms| Wait::Interval { ms: ms.max(1) }),
    ]
    .boxed()
}

fn rival(mix: Mix) -> impl Strategy<Value = Rival> {
    // A free step would never let the manual clock reach the deadline.
    (own_wait(mix), cost()).prop_map(|(wait, cost)| Rival(wait, cost.max(100)))
}

fn task(op: BoxedStrategy<Op>) -> BoxedStrategy<TaskSpec> {
    let destructor = (cost(), weighted(0.5, act()), any::<bool>(), prop::bool::weighted(0.2))
        .prop_map(|(cost, act, spawns, panics)| Destructor { cost, act, spawns, panics });
    let slice = weighted(0.25, select(&[0, 50, 5_000, Micros::MAX][..]));
    (priority(), weighted(0.6, index()), slice, cost(), vec(op, 0..4), weighted(0.25, destructor))
        .prop_map(|(priority, group, slice, first_cost, script, destructor)| TaskSpec {
            priority,
            group,
            slice,
            first_cost,
            script,
            destructor,
        })
        .boxed()
}

fn op(mix: Mix, depth: u32) -> BoxedStrategy<Op> {
    let wait = prop_oneof![
        12 => own_wait(mix),
        1 => (0..SIGNALS).prop_map(Wait::UntilSignal),
        2 => (0..SIGNALS).prop_map(|signal| Wait::Paced(Some(signal))),
        mix.jobs => job().prop_map(Wait::Job),
    ];
    let leaf = prop_oneof![
        40 => (wait, cost(), 1..5_u8).prop_map(|(wait, cost, times)| Op::Steps(wait, cost, times)),
        mix.acts => act().prop_map(Op::Act),
        3 => (0..SIGNALS).prop_map(Op::Foreign),
        1 => Just(Op::Panic),
    ];
    let Some(depth) = depth.checked_sub(1) else { return leaf.boxed() };
    let inner = op(mix, depth);
    let (script, task) = (vec(inner.clone(), 0..3), task(inner));
    let branches = (combinator(), vec(script.clone(), 1..5)).boxed();
    prop_oneof![
        20 => leaf,
        1 => task.clone().prop_map(|task| Op::Spawn(Box::new(task))),
        1 => (task.clone(), cost()).prop_map(|(task, cost)| Op::AwaitTask(Box::new(task), cost)),
        1 => (vec(task, 0..3), cost()).prop_map(|(tasks, cost)| Op::AwaitGroup(tasks, cost)),
        mix.combinators => branches.clone().prop_map(|(how, scripts)| Op::All(how, scripts)),
        mix.combinators => branches.prop_map(|(how, scripts)| Op::First(how, scripts)),
        mix.combinators => (combinator(), rival(mix), script.clone())
            .prop_map(|(how, rival, script)| Op::Beside(how, rival, script)),
        mix.combinators => (millis(), script, cost())
            .prop_map(|(ms, script, cost)| Op::Timeout { ms, script, cost }),
    ]
    .boxed()
}

pub fn program(mix: Mix) -> impl Strategy<Value = Program> {
    let task = task(op(mix, 3));
    let one_move = prop_oneof![
        20 => (budget(), select(&[16, 16, 16, 0, 1, 100][..]))
            .prop_map(|(budget, delta_ms)| Move::Frame { budget, delta_ms }),
        mix.spawns => task.clone().prop_map(Move::Spawn),
        mix.acts => act().prop_map(Move::Act),
        3 => budget().prop_map(Move::ResumeUntil),
        mix.jobs => prop_oneof![
            Just(Move::Flush),
            budget().prop_map(Move::FlushUntil),
            Just(Move::RunPool),
        ],
    ];
    let ending =
        weighted(0.8, (budget(), weighted(0.4, (priority(), rival(mix))))).prop_map(|finish| {
            finish.map_or(Ending::Quit, |(budget, rival)| Ending::Finish { budget, rival })
        });
    let opening = vec(task.prop_map(Move::Spawn), 1..3);
    (select(&[8, 1, 2, 0][..]), any::<bool>(), opening, vec(one_move, 0..40), ending).prop_map(
        |(overdue_after, external_pool, opening, rest, ending)| Program {
            overdue_after,
            external_pool,
            moves: opening.into_iter().chain(rest).collect(),
            ending,
        },
    )
}
