//! Draws random programs.

use framewise::Priority;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;

use crate::program::*;

/// How often each kind of thing comes up, so that one kind of program does not drown the others.
#[derive(Clone, Copy)]
pub struct Mix {
    pub spawns: u32,
    pub acts: u32,
    pub combinators: u32,
    pub timers: u32,
    pub jobs: u32,
    /// `Shared` futures.
    pub shared: u32,
    /// Phases, broadcasts, semaphores, replacements and real-time groups.
    pub scripts: u32,
    /// Shares and `expedite`.
    pub shares: u32,
}

fn priority() -> impl Strategy<Value = Priority> {
    use Priority::*;
    select(&[Normal, Normal, High, Low, Critical][..])
}

/// From free to larger than any budget.
fn cost() -> impl Strategy<Value = Micros> {
    select(&[0, 0, 1, 10, 100, 300, 900, 1_500, 3_000][..])
}

fn costs(least: Micros) -> impl Strategy<Value = Costs> {
    let cost = move || cost().prop_map(move |cost| cost.max(least));
    prop_oneof![
        3 => cost().prop_map(Costs::Steady),
        1 => (cost(), 1..4_u64, cost()).prop_map(|(a, steps, b)| Costs::Changing(a, steps, b)),
    ]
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
    select(&[Combinator::Plain, Combinator::Unordered][..])
}

fn job() -> impl Strategy<Value = JobSpec> {
    (priority(), cost(), prop::bool::weighted(0.2), prop::bool::weighted(0.05)).prop_map(
        |(priority, cost, must_finish, panics)| JobSpec { priority, cost, must_finish, panics },
    )
}

fn act(mix: Mix) -> BoxedStrategy<Act> {
    // Powers of two keep game time exact, so the model needs no tolerance.
    let scale = select(&[1.0, 0.0, 0.5, 2.0, 4.0][..]);
    let share = || select(&[0.0, 0.1, 0.5, 1.0][..]);
    let shares = prop_oneof![
        (index(), share()).prop_map(|(group, share)| Act::MinShare(group, share)),
        (index(), share()).prop_map(|(group, share)| Act::MaxShare(group, share)),
    ];
    prop_oneof![
        1 => index().prop_map(Act::CancelInPlace),
        mix.shares * 2 => shares,
        2 => index().prop_map(Act::Cancel),
        1 => index().prop_map(Act::Detach),
        3 => (index(), priority()).prop_map(|(task, to)| Act::SetPriority(task, to)),
        2 => index().prop_map(Act::WakeSpuriously),
        4 => (0..SIGNALS).prop_map(Act::Signal),
        1 => prop_oneof![
            job().prop_map(Act::DetachJob),
            (job(), 0..6_u8).prop_map(|(job, yields)| Act::DetachSlicedJob(job, yields)),
        ],
        1 => weighted(0.7, index()).prop_map(|parent| Act::NewGroup { parent }),
        1 => index().prop_map(Act::CancelGroup),
        1 => index().prop_map(Act::DropGroup),
        3 => index().prop_map(Act::Pause),
        4 => index().prop_map(Act::Resume),
        3 => (index(), scale).prop_map(|(group, scale)| Act::Scale(group, scale)),
    ]
    .boxed()
}

/// A wait that needs nothing but ticks.
fn own_wait(mix: Mix) -> BoxedStrategy<Wait> {
    prop_oneof![
        3 => Just(Wait::YieldIfNeeded),
        1 => select(&[0, 1, 100, usize::MAX / 2][..]).prop_map(Wait::YieldSized),
        2 => Just(Wait::YieldFrame),
        2 => Just(Wait::YieldNow),
        1 => Just(Wait::Frames),
        1 => Just(Wait::Paced(None)),
        mix.timers => millis().prop_map(|ms| Wait::Sleep { ms }),
        mix.timers => millis().prop_map(|ms| Wait::Interval { ms: ms.max(1) }),
        mix.timers => prop_oneof![
            millis().prop_map(|ms| Wait::SleepUntil { ms }),
            millis().prop_map(|ms| Wait::Tween { ms }),
        ],
        mix.scripts => (0..PHASES).prop_map(Wait::Phase),
    ]
    .boxed()
}

fn rival(mix: Mix) -> impl Strategy<Value = Rival> {
    // A free step would never let the manual clock reach the deadline.
    (own_wait(mix), costs(100)).prop_map(|(wait, costs)| Rival(wait, costs))
}

fn task(mix: Mix, op: BoxedStrategy<Op>) -> BoxedStrategy<TaskSpec> {
    let destructor = (cost(), weighted(0.5, act(mix)), any::<bool>(), prop::bool::weighted(0.2))
        .prop_map(|(cost, act, spawns, panics)| Destructor { cost, act, spawns, panics });
    let slice = weighted(0.25, select(&[0, 50, 5_000, Micros::MAX][..]));
    let overhead = select(&[0, 0, 0, 0, 0, 1, 50, 400][..]);
    let place = (0..SITES, weighted(0.25, select(&LABELS[..])));
    let settings = (priority(), weighted(0.6, index()), slice, place, overhead);
    (settings, cost(), vec(op, 0..4), weighted(0.25, destructor))
        .prop_map(|(settings, first_cost, script, destructor)| {
            let (priority, group, slice, (site, label), overhead) = settings;
            TaskSpec {
                priority,
                group,
                slice,
                site,
                label,
                overhead,
                first_cost,
                script,
                destructor,
            }
        })
        .boxed()
}

fn steps(wait: impl Strategy<Value = Wait> + 'static) -> BoxedStrategy<Op> {
    let times = prop_oneof![9 => 1..5_u8, 1 => Just(10)];
    (wait, costs(0), times).prop_map(|(wait, costs, times)| Op::Steps(wait, costs, times)).boxed()
}

/// What a `Shared` future does. It has no timers, which would stop with the group of the first task
/// to poll them, and no panics, which would spread to every awaiter.
fn shared_script() -> impl Strategy<Value = Script> {
    let steps = steps(prop_oneof![
        6 => Just(Wait::YieldIfNeeded),
        2 => Just(Wait::YieldFrame),
        2 => Just(Wait::YieldNow),
        1 => Just(Wait::Paced(None)),
        1 => job().prop_map(|job| Wait::Job(JobSpec { panics: false, ..job })),
        1 => (0..SIGNALS).prop_map(Wait::Broadcast),
    ]);
    let branches = (combinator(), vec(vec(steps.clone(), 1..3), 1..4));
    vec(prop_oneof![2 => steps, 1 => branches.prop_map(|(how, all)| Op::All(how, all))], 1..3)
}

fn op(mix: Mix, depth: u32) -> BoxedStrategy<Op> {
    let wait = prop_oneof![
        12 => own_wait(mix),
        1 => (0..SIGNALS).prop_map(Wait::UntilSignal),
        2 => (0..SIGNALS).prop_map(|signal| Wait::Paced(Some(signal))),
        mix.jobs => prop_oneof![
            job().prop_map(Wait::Job),
            (job(), 0..6_u8).prop_map(|(job, yields)| Wait::SlicedJob(job, yields)),
        ],
        mix.scripts => prop_oneof![
            (0..SIGNALS).prop_map(Wait::Broadcast),
            (0..SIGNALS).prop_map(Wait::Subscription),
        ],
    ];
    let loops = steps(wait);
    let leaf = prop_oneof![
        40 => loops.clone(),
        mix.combinators * 2 => (any::<u8>(), loops).prop_map(|(skips, op)| Op::Skipping(skips, vec![op])),
        2 => select(&LABELS[..]).prop_map(Op::SetLabel),
        mix.acts => act(mix).prop_map(Op::Act),
        3 => (0..SIGNALS).prop_map(Op::Foreign),
        1 => Just(Op::Panic),
        2 => (cost(), 1..5_u8).prop_map(|(cost, items)| Op::EachPaced(cost.max(10), items)),
        mix.shared * 2 => (0..SHARED_SLOTS, shared_script())
            .prop_map(|(slot, script)| Op::AwaitShared(slot, script)),
        mix.scripts * 2 => (0..PERMITS.len(), own_wait(mix), cost())
            .prop_map(|(semaphore, wait, cost)| Op::WithPermit(semaphore, wait, cost)),
    ];
    let Some(depth) = depth.checked_sub(1) else { return leaf.boxed() };
    let inner = op(mix, depth);
    let (script, task) = (vec(inner.clone(), 0..3), task(mix, inner));
    let branches = (combinator(), vec(script.clone(), 1..5)).boxed();
    let awaited =
        (task.clone(), cost()).prop_map(|(task, cost)| Op::AwaitTask(Box::new(task), cost)).boxed();
    prop_oneof![
        20 => leaf,
        mix.shares => prop_oneof![
            awaited.clone().prop_map(|op| Op::Expedite(vec![op])),
            script.clone().prop_map(Op::Expedite),
        ],
        1 => (index(), task.clone())
            .prop_map(|(slot, task)| Op::Replace(slot, Box::new(task))),
        1 => task.clone().prop_map(|task| Op::Spawn(Box::new(task))),
        1 => awaited,
        1 => (vec(task, 0..3), cost()).prop_map(|(tasks, cost)| Op::AwaitGroup(tasks, cost)),
        mix.combinators => branches.clone().prop_map(|(how, scripts)| Op::All(how, scripts)),
        mix.combinators => branches.prop_map(|(how, scripts)| Op::First(how, scripts)),
        mix.combinators => (combinator(), rival(mix), script.clone())
            .prop_map(|(how, rival, script)| Op::Beside(how, rival, script)),
        1 => (any::<u8>(), script.clone()).prop_map(|(skips, script)| Op::Skipping(skips, script)),
        mix.combinators => (millis(), script, cost())
            .prop_map(|(ms, script, cost)| Op::Timeout { ms, script, cost }),
    ]
    .boxed()
}

pub fn program(mix: Mix) -> impl Strategy<Value = Program> {
    let task = task(mix, op(mix, 3));
    let one_move = prop_oneof![
        20 => (budget(), select(&[16, 16, 16, 0, 1, 100][..]))
            .prop_map(|(budget, delta_ms)| Move::Frame { budget, delta_ms }),
        mix.spawns => task.clone().prop_map(Move::Spawn),
        mix.acts => act(mix).prop_map(Move::Act),
        3 => budget().prop_map(Move::ResumeUntil),
        1 => Just(Move::NewRealTimeGroup),
        mix.scripts * 2 => (0..PHASES, budget()).prop_map(|(phase, time)| Move::RunPhase(phase, time)),
        mix.scripts => (index(), task.clone()).prop_map(|(slot, task)| Move::Replace(slot, task)),
        mix.jobs => prop_oneof![
            Just(Move::Flush),
            budget().prop_map(Move::FlushUntil),
            Just(Move::RunPool),
            (budget(), 0..20_u8).prop_map(|(budget, times)| Move::ResumeWhile(budget, times)),
        ],
    ];
    let churn = (priority(), cost(), any::<bool>()).prop_map(|(priority, cost, replaces)| Churn {
        priority,
        cost: cost.max(100),
        replaces,
    });
    let finish = (budget(), weighted(0.4, (priority(), rival(mix))), weighted(0.15, churn))
        .prop_map(|(budget, rival, churn)| Ending::Finish { budget, rival, churn });
    let ending = weighted(0.8, finish).prop_map(|finish| finish.unwrap_or(Ending::Quit));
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
