//! Rare outcomes that the contract allows, and that the model must not take for breaches. The default
//! number of random programs seldom reaches them.

use framewise::Priority::{self, Critical, High, Low, Normal};

use crate::game::play;
use crate::program::Combinator::{Plain, Unordered};
use crate::program::Move::{Flush, NewRealTimeGroup, Replace, ResumeUntil, Spawn};
use crate::program::Wait::*;
use crate::program::*;

const FRAME: Move = Move::Frame { budget: 2_000, delta_ms: 16 };
const FRAME_WITHOUT_TIME: Move = Move::Frame { budget: 0, delta_ms: 16 };

fn task(priority: Priority, script: impl Into<Script>) -> TaskSpec {
    TaskSpec::plain(priority, 0, script.into())
}

/// Each of its steps runs past its slice, and is paid for by sitting out rounds.
fn always_in_debt(priority: Priority, op: Op) -> TaskSpec {
    TaskSpec { slice: Some(0), ..task(priority, [op]) }
}

fn job(cost: Micros) -> Wait {
    Job(JobSpec { priority: Normal, cost, must_finish: false, panics: false })
}

fn once(wait: Wait) -> Op {
    Op::Steps(wait, Costs::Steady(0), 1)
}

fn finish_beside(budget: Micros, priority: Priority, (wait, cost): (Wait, Micros)) -> Ending {
    let rival = Some((priority, Rival(wait, Costs::Steady(cost))));
    Ending::Finish { budget, rival, churn: None }
}

fn program(moves: impl Into<Vec<Move>>, ending: Ending) -> Program {
    Program { overdue_after: 8, external_pool: false, moves: moves.into(), ending }
}

#[track_caller]
fn is_allowed(program: Program) {
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_flush_may_pass_over_a_ready_task_that_has_not_polled_a_shared_job() {
    let grind = Op::Steps(Paced(None), Costs::Changing(0, 1, 900), 3);
    let grind_beside_a_job = Op::All(Plain, vec![vec![grind], vec![once(job(0))]]);
    let shared = Op::AwaitShared(0, vec![once(Paced(None)), grind_beside_a_job]);
    let only_yields = TaskSpec { first_cost: 3_000, ..task(Normal, [shared.clone()]) };
    let polls_the_job = TaskSpec { slice: Some(5_000), ..task(Normal, [shared]) };
    let cancel_the_poller = Replace(0, task(Normal, [once(YieldIfNeeded)]));
    let moves = [Spawn(only_yields), FRAME, Spawn(polls_the_job), FRAME, cancel_the_poller, Flush];
    is_allowed(program(moves, Ending::Quit));
}

#[test]
fn nested_sets_may_end_a_turn_in_a_flush_before_it_reaches_a_result() {
    let grinder = Rival(YieldIfNeeded, Costs::Steady(100));
    let busy_set = vec![Op::Beside(Unordered, grinder, vec![once(YieldIfNeeded)])];
    let set_with_a_job = vec![Op::All(Unordered, vec![vec![once(job(0))]])];
    let sets = vec![set_with_a_job, busy_set.clone(), busy_set.clone(), busy_set];
    is_allowed(program([Spawn(task(Normal, [Op::All(Unordered, sets)])), Flush], Ending::Quit));
}

#[test]
fn real_time_timers_that_begin_late_in_a_frame_count_from_then() {
    let timeout = Op::Timeout { ms: 20, script: vec![Op::Foreign(0)], cost: 0 };
    let waits = [Sleep { ms: 20 }, Interval { ms: 20 }, Tween { ms: 20 }];
    let loops = waits.map(|wait| Op::Steps(wait, Costs::Steady(0), 3));
    for timer in loops.into_iter().chain([timeout]) {
        for change in [Act::Scale(0, 1.0), Act::Scale(0, 0.5), Act::Scale(0, 4.0), Act::Pause(0)] {
            let loader = TaskSpec::plain(Normal, 40_000, vec![timer.clone()]);
            let mut moves = vec![NewRealTimeGroup, FRAME_WITHOUT_TIME];
            moves.extend([Spawn(TaskSpec { group: Some(0), ..loader }), ResumeUntil(50_000)]);
            moves.extend([Move::Act(change), FRAME, Move::Act(Act::Resume(0))]);
            moves.extend([FRAME; 8]);
            is_allowed(program(moves, Ending::Quit));
        }
    }
}

#[test]
fn critical_turns_pay_off_no_rounds_that_another_task_owes() {
    let jobs = Op::Steps(job(300), Costs::Changing(300, 2, 0), 10);
    let debtor = always_in_debt(High, Op::AwaitShared(0, vec![jobs]));
    let moves = [FRAME, Spawn(debtor), Spawn(task(Normal, []))];
    is_allowed(program(moves, finish_beside(300, Critical, (Paced(None), 100))));
}

#[test]
fn turns_after_a_wait_pay_off_no_rounds_that_another_task_owes() {
    let debtor = always_in_debt(Normal, Op::Steps(YieldIfNeeded, Costs::Steady(1), 10));
    let moves = [FRAME, FRAME, Spawn(debtor), Spawn(task(Normal, []))];
    let ending = finish_beside(1, Normal, (Tween { ms: 0 }, 300));
    is_allowed(Program { overdue_after: 2, ..program(moves, ending) });
}

#[test]
fn a_destructor_counts_toward_the_step_that_others_are_judged_by() {
    let destructor = Some(Destructor { cost: 900, act: None, spawns: false, panics: false });
    let costly = TaskSpec { first_cost: 900, destructor, ..task(Normal, []) };
    let held_for_its_line = Replace(0, task(High, []));
    let from_another_line =
        |priority, first_cost| Spawn(TaskSpec { site: 1, first_cost, ..task(priority, []) });
    let others = [from_another_line(High, 100), from_another_line(Normal, 0)];
    let moves = [&[Spawn(costly), FRAME, held_for_its_line][..], &others, &[FRAME]].concat();
    is_allowed(program(moves, Ending::Quit));
}

#[test]
fn a_grinder_has_turns_between_the_steps_of_a_new_task_with_an_endless_slice() {
    let endless = |script: Script| TaskSpec { slice: Some(u64::MAX), ..task(Normal, script) };
    let child = Op::AwaitTask(task(Normal, [once(UntilSignal(0))]).into(), 0);
    let work = Op::Steps(YieldIfNeeded, Costs::Steady(100), 3);
    let behind = endless(vec![work, Op::Expedite(vec![child])]);
    let steps = Op::Steps(UntilSignal(0), Costs::Steady(0), 4);
    let ahead = TaskSpec { group: Some(0), ..endless(vec![steps]) };
    let long_frame = Move::Frame { budget: 20_000, delta_ms: 16 };
    let moves = [Spawn(behind), Move::Act(Act::Pause(0)), Spawn(ahead), long_frame];
    is_allowed(program(moves, finish_beside(0, Normal, (YieldIfNeeded, 900))));
}

#[test]
fn a_wrapper_that_skips_the_turn_of_a_refused_condition_asks_for_another() {
    let skipping = Op::Skipping(0b111_1101, vec![once(UntilSignal(0))]);
    let past_its_slice = TaskSpec { overhead: 400, ..task(Normal, [Op::Expedite(vec![skipping])]) };
    is_allowed(program([Spawn(past_its_slice), FRAME], Ending::Quit));
}

#[test]
fn a_pause_between_two_frames_ends_the_wait_of_a_priority() {
    let outgrows_the_budget = Op::Steps(YieldNow, Costs::Changing(0, 1, 3_000), 10);
    let held = TaskSpec { group: Some(0), ..task(Low, [outgrows_the_budget]) };
    let mut moves = vec![Spawn(held), Move::Frame { budget: 20_000, delta_ms: 16 }];
    moves.extend([FRAME; 7]);
    moves.extend([Spawn(task(Normal, [Op::Act(Act::Pause(0))])), ResumeUntil(2_000)]);
    is_allowed(program(moves, Ending::Finish { budget: 2_000, rival: None, churn: None }));
}

#[test]
fn a_turn_that_only_enters_a_wrapper_may_leave_its_task_in_debt_again() {
    let rival = Rival(YieldIfNeeded, Costs::Steady(100));
    let sleeps = Op::Expedite(vec![Op::Steps(Sleep { ms: 1 }, Costs::Steady(0), 8)]);
    let inner = Op::Beside(Unordered, rival.clone(), vec![sleeps]);
    let debtor = always_in_debt(High, Op::Beside(Plain, rival, vec![inner]));
    let ending = finish_beside(2_000, High, (YieldIfNeeded, 100));
    is_allowed(Program { overdue_after: 1, ..program([Spawn(debtor), FRAME], ending) });
}

#[test]
fn branches_that_wake_themselves_may_end_a_critical_turn_before_it_reaches_a_frame_wait() {
    let frames = Op::Steps(YieldFrame, Costs::Steady(0), 10);
    let work = |steps| Op::Steps(YieldIfNeeded, Costs::Steady(1), steps);
    let child = || Op::AwaitTask(task(Normal, []).into(), 0);
    let shared = vec![Op::AwaitShared(0, vec![work(4)]), child()];
    let skipping = vec![work(1), Op::Skipping(0b1110_1011, vec![child()])];
    let set = Op::All(Unordered, vec![vec![frames], shared, skipping]);
    let critical = TaskSpec::plain(Critical, 1, vec![set]);
    is_allowed(program([Spawn(critical)], Ending::Finish { budget: 0, rival: None, churn: None }));
}

#[test]
fn a_shared_future_may_end_a_turn_in_a_flush_before_it_reaches_a_result() {
    let work = Op::Steps(YieldIfNeeded, Costs::Steady(0), 2);
    let shared = Op::AwaitShared(0, vec![Op::All(Plain, vec![vec![once(YieldNow)], vec![work]])]);
    let again = Op::All(Plain, vec![vec![shared.clone()], vec![once(YieldNow)]]);
    let set = Op::All(Unordered, vec![vec![shared], vec![again], vec![once(job(1))]]);
    is_allowed(program([Spawn(task(Normal, [set])), Flush], Ending::Quit));
}

#[test]
fn a_set_inside_a_shared_future_may_wait_for_an_awaiter_that_a_maximum_holds_back() {
    let yields = vec![Op::Steps(YieldNow, Costs::Steady(900), 2)];
    let shared = Op::AwaitShared(0, vec![Op::All(Unordered, vec![yields, vec![once(YieldNow)]])]);
    let busy = Op::Beside(Plain, Rival(Paced(None), Costs::Steady(100)), vec![shared.clone()]);
    let capped = TaskSpec { group: Some(0), ..task(Normal, [busy]) };
    let mut moves = vec![Spawn(capped), Spawn(task(Normal, [shared])), ResumeUntil(2_000)];
    moves.push(Move::Act(Act::MaxShare(0, 0.0)));
    moves.extend([FRAME; 5]);
    is_allowed(Program { overdue_after: 1, ..program(moves, Ending::Quit) });
}

#[test]
fn a_timeout_may_end_a_frame_late_if_the_result_that_it_waited_for_is_dropped() {
    let jobs = vec![Op::Steps(job(0), Costs::Steady(3_000), 2)];
    let inner = Op::Timeout { ms: 0, script: jobs, cost: 0 };
    let outer = Op::Timeout { ms: 1, script: vec![inner, once(YieldFrame)], cost: 0 };
    let set = Op::All(Unordered, vec![vec![outer], vec![once(job(0))]]);
    let moves = [Spawn(task(Normal, [set])), Move::FlushUntil(2_000), FRAME];
    is_allowed(Program { external_pool: true, ..program(moves, Ending::Quit) });
}

#[test]
fn what_a_task_does_in_frames_is_no_part_of_its_turns_in_a_phase() {
    let large = TaskSpec::plain(Normal, 900, vec![Op::Steps(Phase(0), Costs::Steady(1_500), 2)]);
    let held = TaskSpec { slice: Some(5_000), overhead: 400, ..large };
    let grinds = Op::Beside(Plain, Rival(YieldNow, Costs::Steady(100)), vec![once(Phase(0))]);
    let rival = Some((High, Rival(Phase(0), Costs::Changing(1_500, 2, 900))));
    let moves = [Spawn(held), Spawn(task(Normal, [grinds]))];
    is_allowed(program(moves, Ending::Finish { budget: 2_000, rival, churn: None }));
}
