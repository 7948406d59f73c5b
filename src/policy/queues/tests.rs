use std::collections::VecDeque;

use super::Lane::*;
use super::Position::*;
use super::*;

fn with_keys(count: usize) -> (Queues<()>, Vec<Key<()>>) {
    let mut queues = Queues::default();
    let keys: Vec<_> =
        std::iter::successors(Some(Key::FIRST), |key| Some(key.next())).take(count).collect();
    keys.iter().for_each(|&key| queues.register(key));
    (queues, keys)
}

fn next_frame(queues: &mut Queues<()>) {
    queues.begin_tick();
    queues.begin_frame(2_000);
}

#[test]
fn random_moves_match_a_model_made_of_plain_queues() {
    const READY: usize = 0;
    const HELD: usize = 1;
    const NEXT: usize = 2;
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut queues, keys) = with_keys(2 + seed as usize * 4);
        let mut model: [[VecDeque<Key<()>>; 3]; 7] = Default::default();
        for _ in 0..1_000 {
            let key = keys[random.usize(..keys.len())];
            let mut was = Out;
            for (lane, lists) in Lane::ALL.into_iter().zip(&mut model) {
                for (position, list) in
                    [Ready(lane), Held(lane), NextFrame(lane)].into_iter().zip(lists)
                {
                    if let Some(index) = list.iter().position(|&other| other == key) {
                        list.remove(index);
                        was = position;
                    }
                }
            }
            assert_eq!(queues.remove(key), was);

            let lane = Lane::ALL[random.usize(..7)];
            match random.usize(..6) {
                list @ READY..=NEXT => {
                    queues.push(key, [Ready(lane), Held(lane), NextFrame(lane)][list]);
                    model[lane as usize][list].push_back(key);
                }
                3 => {
                    queues.push_front(key, lane);
                    model[lane as usize][READY].push_front(key);
                }
                tick => {
                    queues.begin_tick();
                    for [ready, held, _] in &mut model {
                        held.append(ready);
                        mem::swap(held, ready);
                    }
                    if tick == 5 {
                        queues.begin_frame(2_000);
                        model.iter_mut().for_each(|[ready, _, next]| ready.append(next));
                    }
                }
            }

            let front = |lane: Lane| model[lane as usize][READY].front().copied();
            assert_eq!(Lane::ALL.map(|lane| queues.front(lane)), Lane::ALL.map(front));
            let best = Lane::ALL.into_iter().find(|&lane| lane != Cleanup && front(lane).is_some());
            assert_eq!(queues.best_lane(), best);
            assert_eq!(
                queues.len(),
                model.iter().map(|l| l[READY].len() + l[HELD].len()).sum::<usize>()
            );
            assert_eq!(queues.awaits_frame(), model.iter().any(|lists| !lists[NEXT].is_empty()));
        }
    }
}

#[test]
fn a_head_is_overdue_after_whole_frames_without_progress() {
    let (mut queues, keys) = with_keys(2);
    queues.push(keys[0], Ready(LowRound));
    for _ in 0..2 {
        for _ in 0..3 {
            next_frame(&mut queues);
            assert_eq!(queues.overdue(3), None);
            queues.hold(keys[0], LowRound);
            assert_eq!(queues.position(keys[0]), Held(LowRound));
        }
        next_frame(&mut queues);
        assert_eq!(queues.overdue(3), Some(LowRound));
        assert!(queues.take(keys[0], LowRound));
        queues.push(keys[0], Ready(LowRound));
    }
}

#[test]
fn a_head_that_has_left_is_not_overdue() {
    let (mut queues, keys) = with_keys(2);
    keys.iter().for_each(|&key| queues.push(key, Ready(LowRound)));
    next_frame(&mut queues);
    queues.remove(keys[0]);
    assert_eq!(queues.overdue(0), None);
}

#[test]
fn the_overdue_step_rotates_among_the_lanes() {
    let (mut queues, keys) = with_keys(4);
    let lanes = [HighWoken, HighRound, LowWoken, Cleanup];
    keys.iter().zip(lanes).for_each(|(&key, lane)| queues.push(key, Ready(lane)));
    for lane in lanes.repeat(2) {
        next_frame(&mut queues);
        assert_eq!(queues.overdue(0), Some(lane));
    }
}

#[test]
fn a_round_lane_shut_out_by_woken_tasks_gets_half_of_the_next_frame() {
    for (woken_served, woken_left, round_served, head_start) in [
        (true, true, false, true),
        (false, true, false, false),
        (true, false, false, false),
        (true, true, true, false),
    ] {
        let (mut queues, keys) = with_keys(2);
        queues.push(keys[0], if woken_left { Ready(NormalWoken) } else { NextFrame(NormalWoken) });
        queues.push(keys[1], Ready(NormalRound));
        if woken_served {
            queues.served(NormalWoken, 1);
        }
        if round_served {
            queues.served(NormalRound, 1);
        }
        next_frame(&mut queues);
        queues.served(NormalRound, 999);
        assert_eq!(queues.best_lane(), Some(if head_start { NormalRound } else { NormalWoken }));

        queues.remove(keys[1]);
        assert_eq!(queues.best_lane(), Some(NormalWoken));
        queues.push(keys[1], Ready(NormalRound));
        queues.served(NormalRound, 1);
        assert_eq!(queues.best_lane(), Some(NormalWoken));
    }
}

#[test]
fn a_head_that_leaves_and_comes_back_waits_afresh() {
    let (mut queues, keys) = with_keys(2);
    keys.iter().for_each(|&key| queues.push(key, Ready(LowRound)));
    next_frame(&mut queues);
    queues.remove(keys[1]);
    next_frame(&mut queues);
    assert_eq!(queues.overdue(1), Some(LowRound));

    queues.remove(keys[0]);
    queues.push(keys[0], Ready(LowRound));
    next_frame(&mut queues);
    assert_eq!(queues.overdue(1), None);
}

#[test]
fn only_removing_the_head_itself_ends_its_wait_while_it_is_held() {
    for (removed, overdue) in [(0, None), (1, Some(LowRound))] {
        let (mut queues, keys) = with_keys(2);
        keys.iter().for_each(|&key| queues.push(key, Ready(LowRound)));
        next_frame(&mut queues);
        keys.iter().for_each(|&key| queues.hold(key, LowRound));
        queues.remove(keys[removed]);
        queues.push(keys[removed], Held(LowRound));
        if removed == 0 {
            queues.remove(keys[1]);
        }
        next_frame(&mut queues);
        assert_eq!(queues.overdue(1), overdue);
    }
}
