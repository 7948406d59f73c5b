//! Programs that show rare corners, which the default number of random ones seldom reaches.

use framewise::Priority::{self, Critical, High, Low, Normal};

use crate::game::play;
use crate::program::Combinator::{Plain, Unordered};
use crate::program::Move::{Flush, FlushUntil, NewRealTimeGroup, Replace, ResumeUntil, Spawn};
use crate::program::Wait::*;
use crate::program::*;

fn task(script: impl Into<Script>) -> TaskSpec {
    at(Normal, script)
}

fn at(priority: Priority, script: impl Into<Script>) -> TaskSpec {
    TaskSpec::plain(priority, 0, script.into())
}

/// A destructor that spawns a task.
fn spawning(cost: Micros, act: Option<Act>) -> Option<Destructor> {
    Some(Destructor { cost, act, spawns: true, panics: false })
}

fn job() -> Wait {
    Job(JobSpec { priority: Normal, cost: 0, must_finish: false, panics: false })
}

fn steps(times: u8, wait: Wait, cost: Micros) -> Op {
    Op::Steps(wait, Costs::Steady(cost), times)
}

fn once(wait: Wait) -> Op {
    steps(1, wait, 0)
}

/// A combinator with one branch.
fn inside(how: Combinator, script: impl Into<Script>) -> Op {
    Op::All(how, vec![script.into()])
}

fn beside(how: Combinator, (wait, cost): (Wait, Micros), script: impl Into<Script>) -> Op {
    Op::Beside(how, Rival(wait, Costs::Steady(cost)), script.into())
}

fn spawn(task: TaskSpec) -> Op {
    Op::Spawn(Box::new(task))
}

fn wait_for(task: TaskSpec) -> Op {
    Op::AwaitTask(Box::new(task), 0)
}

fn shared(slot: usize, script: impl Into<Script>) -> Op {
    Op::AwaitShared(slot, script.into())
}

fn expedite(script: impl Into<Script>) -> Op {
    Op::Expedite(script.into())
}

/// A `timeout` of zero, and the cost of the step that follows it.
fn expired(op: Op, cost: Micros) -> Op {
    Op::Timeout { ms: 0, script: vec![op], cost }
}

fn frame(budget: Micros) -> Move {
    Move::Frame { budget, delta_ms: 16 }
}

fn finish(budget: Micros) -> Ending {
    Ending::Finish { budget, rival: None, churn: None }
}

fn finish_beside(budget: Micros, priority: Priority, wait: Wait) -> Ending {
    Ending::Finish { budget, rival: Some((priority, Rival(wait, Costs::Steady(100)))), churn: None }
}

fn program(moves: impl Into<Vec<Move>>, ending: Ending) -> Program {
    Program { overdue_after: 8, external_pool: false, moves: moves.into(), ending }
}

#[track_caller]
fn check(program: Program) {
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_priority_keeps_its_wait_when_its_work_moves_to_another_queue() {
    let listener = [steps(2, Broadcast(0), 0), Op::EachPaced(10, 3), steps(2, YieldIfNeeded, 0)];
    let raises = spawning(0, Some(Act::SetPriority(2, High)));
    let moves = [
        Spawn(task([])),
        Spawn(TaskSpec { first_cost: 1500, destructor: spawning(300, None), ..task([]) }),
        Spawn(TaskSpec { first_cost: 100, destructor: raises, ..at(High, listener) }),
        frame(2000),
        Spawn(task([once(YieldIfNeeded), steps(3, Sleep { ms: 1 }, 0)])),
        Move::Act(Act::Pause(0)),
        Spawn(task([])),
        Spawn(at(Critical, [once(job())])),
    ];
    check(program(moves, finish(0)));
}

#[test]
fn a_branch_behind_a_timeout_that_does_not_fit_is_held() {
    let load =
        [Op::Steps(Broadcast(0), Costs::Changing(100, 2, 0), 2), steps(2, YieldIfNeeded, 300)];
    let loader = task([wait_for(at(Low, [])), expired(shared(1, load), 0)]);
    let group = Op::AwaitGroup(vec![task([shared(1, [once(YieldFrame)])])], 0);
    let branches = vec![
        vec![Op::EachPaced(900, 2), wait_for(TaskSpec { site: 2, ..loader })],
        vec![beside(Plain, (YieldIfNeeded, 100), [group])],
    ];
    let large = TaskSpec { site: 2, ..at(High, [expired(Op::Foreign(0), 1500)]) };
    let work = shared(0, [inside(Plain, [steps(2, YieldIfNeeded, 300), once(YieldIfNeeded)])]);
    let urgent = [inside(Plain, [spawn(large)]), expired(inside(Plain, [expedite([work])]), 1500)];
    let moves = [
        Spawn(task([])),
        Spawn(task([Op::All(Plain, branches)])),
        frame(2000),
        Spawn(TaskSpec { site: 2, overhead: 1, ..at(High, urgent) }),
        frame(0),
        Spawn(task([])),
        frame(2000),
        frame(0),
        frame(2000),
    ];
    check(program(moves, finish(2000)));
}

#[test]
fn a_task_that_changes_queues_does_not_keep_the_overdue_step() {
    let child = TaskSpec { destructor: spawning(0, None), ..task([]) };
    let restless = [inside(Plain, [Op::WithPermit(0, YieldFrame, 0)]), once(YieldFrame)];
    let moves = [
        Spawn(at(Low, [steps(2, UntilSignal(0), 0)])),
        Spawn(task([inside(Plain, [steps(2, Broadcast(0), 0)])])),
        Spawn(task([])),
        Spawn(at(High, [expired(wait_for(child), 0)])),
        Move::Act(Act::MaxShare(2, 0.0)),
        Replace(1, TaskSpec { first_cost: 3000, ..at(High, restless) }),
        frame(2000),
        frame(0),
        frame(1),
    ];
    check(Program { overdue_after: 0, ..program(moves, finish(0)) });
}

#[test]
fn refused_branches_of_nested_sets_keep_their_order() {
    let inner = expedite([
        beside(Plain, (YieldIfNeeded, 900), [steps(3, YieldFrame, 0), steps(2, Frames, 1500)]),
        beside(Unordered, (Paced(None), 100), [once(YieldNow)]),
    ]);
    let outer = task([beside(Unordered, (Paced(None), 100), [inner])]);
    let moves = [Spawn(task([])), Spawn(TaskSpec { overhead: 1, ..outer }), frame(2000)];
    check(program(moves, finish_beside(2000, High, Paced(None))));
}

#[test]
fn short_overdue_turns_under_a_share_make_way_for_others() {
    let short = task([beside(Plain, (Phase(0), 100), [expedite([wait_for(task([]))])])]);
    let moves = [
        Spawn(task([])),
        Move::Act(Act::MinShare(1, 0.1)),
        frame(2000),
        frame(2000),
        Spawn(TaskSpec { group: Some(0), slice: Some(0), overhead: 1, ..short }),
    ];
    check(program(moves, finish_beside(0, Normal, YieldNow)));
}

#[test]
fn a_flush_serves_every_task_that_has_polled_a_shared_job() {
    let first = task([beside(Plain, (YieldIfNeeded, 300), [shared(1, [once(job())])])]);
    let second = at(Low, [Op::WithPermit(0, YieldFrame, 0), shared(1, [once(YieldIfNeeded)])]);
    let members = vec![
        task([spawn(first), spawn(task([]))]),
        task([Op::Replace(2, Box::new(task([spawn(second)])))]),
    ];
    let moves = [
        Spawn(task([])),
        Spawn(task([Op::AwaitGroup(members, 0)])),
        frame(20000),
        Spawn(task([])),
        frame(2000),
        Spawn(task([])),
        Move::Act(Act::CancelInPlace(2)),
        Flush,
    ];
    check(Program { external_pool: true, ..program(moves, Ending::Quit) });
}

#[test]
fn a_flush_wakes_the_branch_that_becomes_the_head() {
    let jobs = Op::First(Plain, vec![vec![steps(2, job(), 0)]]);
    let branched = task([beside(Unordered, (YieldNow, 1500), [jobs])]);
    let replace = Op::Replace(0, Box::new(TaskSpec { overhead: 1, first_cost: 300, ..branched }));
    let moves = [
        Spawn(task([])),
        Spawn(TaskSpec { first_cost: 1500, ..task([replace]) }),
        frame(2000),
        FlushUntil(2000),
        ResumeUntil(2000),
        FlushUntil(1),
        frame(2000),
    ];
    check(Program { external_pool: true, ..program(moves, Ending::Quit) });
}

#[test]
fn a_head_behind_a_refused_wrapper_can_be_reached_again() {
    let wrapped = beside(Plain, (Phase(0), 100), [expedite([steps(3, UntilSignal(0), 10)])]);
    check(program([Spawn(task([])), Spawn(task([inside(Unordered, [wrapped])]))], finish(1)));
}

#[test]
fn a_group_that_lives_on_its_minimum_takes_no_overdue_step_from_those_in_debt() {
    let waits = beside(Plain, (YieldIfNeeded, 100), [expedite([wait_for(task([]))])]);
    let gives_all = Some(Act::MinShare(0, 1.0));
    let destructor = Some(Destructor { cost: 900, act: gives_all, spawns: false, panics: false });
    let moves = [
        Spawn(task([steps(3, YieldFrame, 100)])),
        Move::Act(Act::NewGroup { parent: None }),
        Spawn(TaskSpec { group: Some(3), ..at(High, [steps(2, Frames, 100), waits]) }),
        frame(2000),
        frame(2000),
        Spawn(TaskSpec { first_cost: 1500, destructor, ..at(High, []) }),
    ];
    check(Program { overdue_after: 1, ..program(moves, finish(20000)) });
}

#[test]
fn a_flush_may_pass_over_a_ready_task_that_has_not_polled_a_shared_job() {
    let grinds = Op::Steps(Paced(None), Costs::Changing(0, 1, 900), 3);
    let work = [once(Paced(None)), Op::All(Plain, vec![vec![grinds], vec![once(job())]])];
    let moves = [
        Spawn(task([])),
        Spawn(TaskSpec { first_cost: 3000, ..task([shared(1, work)]) }),
        frame(2000),
        Spawn(TaskSpec { slice: Some(5000), ..task([shared(1, [])]) }),
        frame(2000),
        Replace(0, task([once(YieldIfNeeded)])),
        Flush,
    ];
    check(program(moves, Ending::Quit));
}

#[test]
fn a_flush_follows_the_end_of_a_task_to_an_awaiter_whose_wake_is_pending() {
    for how in [Plain, Unordered] {
        let parent = task([beside(how, (YieldNow, 300), [wait_for(at(Low, []))])]);
        let moves = [Spawn(parent), frame(2000), Move::Act(Act::WakeSpuriously(0)), Flush];
        check(program(moves, Ending::Quit));
    }
}

#[test]
fn real_time_timers_that_begin_late_in_a_frame_count_from_then() {
    let timeout = Op::Timeout { ms: 20, script: vec![Op::Foreign(0)], cost: 0 };
    let waits = [Sleep { ms: 20 }, Interval { ms: 20 }, Tween { ms: 20 }];
    for timer in waits.map(|wait| steps(3, wait, 0)).into_iter().chain([timeout]) {
        for change in [Act::Scale(0, 1.0), Act::Scale(0, 0.5), Act::Scale(0, 4.0), Act::Pause(0)] {
            let late = TaskSpec { group: Some(0), first_cost: 40_000, ..task([timer.clone()]) };
            let mut moves = vec![NewRealTimeGroup, frame(0), Spawn(late), ResumeUntil(50_000)];
            moves.extend([Move::Act(change), frame(2000), Move::Act(Act::Resume(0))]);
            moves.extend(vec![frame(2000); 8]);
            check(program(moves, Ending::Quit));
        }
    }
}

#[test]
fn nested_sets_may_end_a_turn_in_a_flush_before_it_reaches_a_result() {
    let busy = beside(Unordered, (YieldIfNeeded, 100), [once(YieldIfNeeded)]);
    let mut branches = vec![vec![busy]; 3];
    branches.insert(0, vec![inside(Unordered, [once(job())])]);
    check(program([Spawn(task([Op::All(Unordered, branches)])), Flush], Ending::Quit));
}

#[test]
fn a_queue_beside_a_child_that_lives_on_its_minimum_gets_the_overdue_step() {
    let in_parent = TaskSpec { group: Some(1), ..task([steps(10, YieldNow, 100)]) };
    let in_child = task([beside(Plain, (YieldNow, 100), [wait_for(in_parent)])]);
    let shares = [Act::MaxShare(1, 0.5), Act::MaxShare(1, 1.0), Act::MinShare(0, 1.0)];
    let mut moves = Vec::from(shares.map(Move::Act));
    moves.push(Spawn(TaskSpec { group: Some(0), ..in_child }));
    check(program(moves, finish_beside(2000, Normal, YieldNow)));
}

#[test]
fn critical_turns_pay_off_no_rounds_that_another_task_owes() {
    let jobs = Job(JobSpec { priority: Normal, cost: 300, must_finish: false, panics: false });
    let waits = shared(0, [Op::Steps(jobs, Costs::Changing(300, 2, 0), 10)]);
    let moves = [
        Spawn(task([])),
        frame(2000),
        Spawn(TaskSpec { slice: Some(0), ..at(High, [waits]) }),
        Spawn(task([])),
    ];
    check(program(moves, finish_beside(300, Critical, Paced(None))));
}

#[test]
fn a_task_with_two_phase_waits_does_not_keep_the_overdue_turn() {
    let other = Op::Replace(3, Box::new(task([once(Phase(1))])));
    let script = [
        beside(Plain, (YieldIfNeeded, 100), [other]),
        beside(Unordered, (Phase(1), 100), [steps(10, Phase(1), 0)]),
    ];
    let moves = [
        Spawn(task([])),
        Spawn(TaskSpec { destructor: spawning(0, None), ..task([]) }),
        Spawn(TaskSpec { overhead: 1, ..task(script) }),
        frame(2000),
    ];
    check(program(moves, finish(0)));
}

#[test]
fn turns_after_a_wait_pay_off_no_rounds_that_another_task_owes() {
    let in_debt = TaskSpec { slice: Some(0), ..task([steps(10, YieldIfNeeded, 1)]) };
    let moves = [Spawn(task([])), frame(2000), frame(2000), Spawn(in_debt), Spawn(task([]))];
    let rival = Some((Normal, Rival(Tween { ms: 0 }, Costs::Steady(300))));
    let ending = Ending::Finish { budget: 1, rival, churn: None };
    check(Program { overdue_after: 2, ..program(moves, ending) });
}

#[test]
fn a_destructor_counts_toward_the_step_that_others_are_judged_by() {
    let destructor = Some(Destructor { cost: 900, act: None, spawns: false, panics: false });
    let moves = [
        Spawn(TaskSpec { first_cost: 900, destructor, ..task([]) }),
        frame(2000),
        Replace(0, at(High, [])),
        Spawn(TaskSpec { site: 1, first_cost: 100, ..at(High, []) }),
        Spawn(TaskSpec { site: 1, ..task([]) }),
        frame(2000),
    ];
    check(program(moves, Ending::Quit));
}
