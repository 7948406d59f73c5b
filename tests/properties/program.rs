//! Random programs: what the game does between ticks, and what its tasks do in them.
//!
//! An index picks, modulo their number, among the tasks or groups that exist when it is used. So
//! every program is valid, and stays so as it shrinks.

use framewise::Priority;

pub type Micros = u64;
pub type Script = Vec<Op>;

pub const SIGNALS: usize = 2;
pub const PHASES: usize = 2;
/// The permits of each semaphore.
pub const PERMITS: [usize; 2] = [1, 2];
/// How many `Shared` futures can be in progress at once.
pub const SHARED_SLOTS: usize = 2;
/// How many lines tasks are spawned from.
pub const SITES: usize = 3;
pub const LABELS: [&str; 3] = ["door", "guard", "chest"];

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
    /// Run frames until all is done, perhaps beside work that never is.
    Finish { budget: Micros, rival: Option<(Priority, Rival)>, churn: Option<Churn> },
}

/// A task of one step, which the game gives up for a new one before every frame.
#[derive(Clone, Debug)]
pub struct Churn {
    pub priority: Priority,
    pub cost: Micros,
    /// With `Spawner::replace`, instead of a drop and a spawn.
    pub replaces: bool,
}

/// What the game does.
#[derive(Clone, Debug)]
pub enum Move {
    Act(Act),
    Spawn(TaskSpec),
    Replace(usize, TaskSpec),
    Frame {
        budget: Micros,
        delta_ms: u64,
    },
    NewRealTimeGroup,
    ResumeUntil(Micros),
    /// With a condition that holds so many times.
    ResumeWhile(Micros, u8),
    RunPhase(usize, Micros),
    Flush,
    FlushUntil(Micros),
    RunPool,
}

/// What the game, a task or a destructor can do without waiting.
#[derive(Clone, Debug)]
pub enum Act {
    Cancel(usize),
    /// With `Task::cancel`, which keeps the handle.
    CancelInPlace(usize),
    Detach(usize),
    SetPriority(usize, Priority),
    WakeSpuriously(usize),
    /// Also emits on the `Broadcast` of that number.
    Signal(usize),
    DetachJob(JobSpec),
    /// From `spawn_job`, with a yield and a further step so many times.
    DetachSlicedJob(JobSpec, u8),
    NewGroup {
        parent: Option<usize>,
    },
    CancelGroup(usize),
    DropGroup(usize),
    Pause(usize),
    Resume(usize),
    Scale(usize, f64),
    MinShare(usize, f64),
    MaxShare(usize, f64),
}

#[derive(Clone, Debug)]
pub struct TaskSpec {
    pub priority: Priority,
    pub group: Option<usize>,
    /// `Micros::MAX` never ends.
    pub slice: Option<Micros>,
    pub site: usize,
    pub label: Option<&'static str>,
    /// What each poll costs before it reaches an await, as under a heavy combinator.
    pub overhead: Micros,
    pub first_cost: Micros,
    pub script: Script,
    pub destructor: Option<Destructor>,
}

impl TaskSpec {
    pub fn plain(priority: Priority, first_cost: Micros, script: Script) -> Self {
        let (group, slice, label, destructor) = Default::default();
        Self { priority, group, slice, site: 0, label, overhead: 0, first_cost, script, destructor }
    }
}

/// What each step of a loop costs.
#[derive(Clone, Copy, Debug)]
pub enum Costs {
    Steady(Micros),
    /// The first cost for so many steps, and then the second.
    Changing(Micros, u64, Micros),
}

impl Costs {
    pub fn of_step(self, step: u64) -> Micros {
        match self {
            Self::Changing(_, steps, cost) if step >= steps => cost,
            Self::Steady(cost) | Self::Changing(cost, ..) => cost,
        }
    }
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
    /// Wait, then take a step; so many times.
    Steps(Wait, Costs, u8),
    /// `for_each_paced` over so many items, each costly enough to be a batch of its own.
    EachPaced(Micros, u8),
    /// Take a permit of this semaphore, and keep it over one more wait. A step follows each.
    WithPermit(usize, Wait, Micros),
    /// Await the `Shared` future in this slot. If it has none in progress, it is given this script.
    AwaitShared(usize, Script),
    Expedite(Script),
    /// Run the script as a VM that gets interrupted does. Each bit, from the lowest, says whether a
    /// poll after the first skips it.
    Skipping(u8, Script),
    SetLabel(&'static str),
    Act(Act),
    /// Wait for a signal, which framewise knows nothing of.
    Foreign(usize),
    Panic,
    Spawn(Box<TaskSpec>),
    Replace(usize, Box<TaskSpec>),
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
    /// With this size for the first step, which grows by as much with each.
    YieldSized(usize),
    YieldNow,
    Sleep {
        ms: u64,
    },
    Interval {
        ms: u64,
    },
    /// For each multiple of this since the loop began.
    SleepUntil {
        ms: u64,
    },
    /// The next item of a tween, and a new tween after its last.
    Tween {
        ms: u64,
    },
    Frames,
    Phase(usize),
    Broadcast(usize),
    Subscription(usize),
    UntilSignal(usize),
    /// A paced stream that has an item at each signal, or always.
    Paced(Option<usize>),
    Job(JobSpec),
    /// From `spawn_job`, with a yield and a further step so many times.
    SlicedJob(JobSpec, u8),
}

/// An endless loop of one wait and one step.
#[derive(Clone, Debug)]
pub struct Rival(pub Wait, pub Costs);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Combinator {
    /// Polls every branch with the task's own waker, as `join!` and `select!` do.
    Plain,
    /// `FuturesUnordered`, which polls only the branches whose own wakers have fired.
    Unordered,
}
