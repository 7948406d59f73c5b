//! Programs that show rare corners, which the default number of random ones seldom reaches.

use framewise::Priority;

use crate::game::play;
use crate::program::*;

fn task() -> TaskSpec {
    TaskSpec::plain(Priority::Normal, 0, Vec::new())
}

fn job() -> JobSpec {
    JobSpec { priority: Priority::Normal, cost: 0, must_finish: false, panics: false }
}

fn frame(budget: Micros) -> Move {
    Move::Frame { budget, delta_ms: 16 }
}

#[test]
fn a_priority_keeps_its_wait_when_its_work_moves_to_another_queue() {
    let program = Program {
        overdue_after: 8,
        external_pool: false,
        moves: vec![
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                first_cost: 1500,
                destructor: Some(Destructor { cost: 300, act: None, spawns: true, panics: false }),
                ..task()
            }),
            Move::Spawn(TaskSpec {
                priority: Priority::High,
                first_cost: 100,
                script: vec![
                    Op::Steps(Wait::Broadcast(0), Costs::Steady(0), 2),
                    Op::EachPaced(10, 3),
                    Op::Steps(Wait::YieldIfNeeded, Costs::Steady(0), 2),
                ],
                destructor: Some(Destructor {
                    cost: 0,
                    act: Some(Act::SetPriority(2, Priority::High)),
                    spawns: true,
                    panics: false,
                }),
                ..task()
            }),
            frame(2000),
            Move::Spawn(TaskSpec {
                script: vec![
                    Op::Steps(Wait::YieldIfNeeded, Costs::Steady(0), 1),
                    Op::Steps(Wait::Sleep { ms: 1 }, Costs::Steady(0), 3),
                ],
                ..task()
            }),
            Move::Act(Act::Pause(0)),
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                priority: Priority::Critical,
                script: vec![Op::Steps(Wait::Job(job()), Costs::Steady(0), 1)],
                ..task()
            }),
        ],
        ending: Ending::Finish { budget: 0, rival: None, churn: None },
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_branch_behind_a_timeout_that_does_not_fit_is_held() {
    let program = Program {
        overdue_after: 8,
        external_pool: false,
        moves: vec![
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                script: vec![Op::All(
                    Combinator::Plain,
                    vec![
                        vec![
                            Op::EachPaced(900, 2),
                            Op::AwaitTask(
                                Box::new(TaskSpec {
                                    site: 2,
                                    script: vec![
                                        Op::AwaitTask(
                                            Box::new(TaskSpec {
                                                priority: Priority::Low,
                                                ..task()
                                            }),
                                            0,
                                        ),
                                        Op::Timeout {
                                            ms: 0,
                                            script: vec![Op::AwaitShared(
                                                1,
                                                vec![
                                                    Op::Steps(
                                                        Wait::Broadcast(0),
                                                        Costs::Changing(100, 2, 0),
                                                        2,
                                                    ),
                                                    Op::Steps(
                                                        Wait::YieldIfNeeded,
                                                        Costs::Steady(300),
                                                        2,
                                                    ),
                                                ],
                                            )],
                                            cost: 0,
                                        },
                                    ],
                                    ..task()
                                }),
                                0,
                            ),
                        ],
                        vec![Op::Beside(
                            Combinator::Plain,
                            Rival(Wait::YieldIfNeeded, Costs::Steady(100)),
                            vec![Op::AwaitGroup(
                                vec![TaskSpec {
                                    script: vec![Op::AwaitShared(
                                        1,
                                        vec![Op::Steps(Wait::YieldFrame, Costs::Steady(0), 1)],
                                    )],
                                    ..task()
                                }],
                                0,
                            )],
                        )],
                    ],
                )],
                ..task()
            }),
            frame(2000),
            Move::Spawn(TaskSpec {
                priority: Priority::High,
                site: 2,
                overhead: 1,
                script: vec![
                    Op::All(
                        Combinator::Plain,
                        vec![vec![Op::Spawn(Box::new(TaskSpec {
                            priority: Priority::High,
                            site: 2,
                            script: vec![Op::Timeout {
                                ms: 0,
                                script: vec![Op::Foreign(0)],
                                cost: 1500,
                            }],
                            ..task()
                        }))]],
                    ),
                    Op::Timeout {
                        ms: 0,
                        script: vec![Op::All(
                            Combinator::Plain,
                            vec![vec![Op::Expedite(vec![Op::AwaitShared(
                                0,
                                vec![Op::All(
                                    Combinator::Plain,
                                    vec![vec![
                                        Op::Steps(Wait::YieldIfNeeded, Costs::Steady(300), 2),
                                        Op::Steps(Wait::YieldIfNeeded, Costs::Steady(0), 1),
                                    ]],
                                )],
                            )])]],
                        )],
                        cost: 1500,
                    },
                ],
                ..task()
            }),
            frame(0),
            Move::Spawn(task()),
            frame(2000),
            frame(0),
            frame(2000),
        ],
        ending: Ending::Finish { budget: 2000, rival: None, churn: None },
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_task_that_changes_queues_does_not_keep_the_overdue_step() {
    let program = Program {
        overdue_after: 0,
        external_pool: false,
        moves: vec![
            Move::Spawn(TaskSpec {
                priority: Priority::Low,
                script: vec![Op::Steps(Wait::UntilSignal(0), Costs::Steady(0), 2)],
                ..task()
            }),
            Move::Spawn(TaskSpec {
                script: vec![Op::All(
                    Combinator::Plain,
                    vec![vec![Op::Steps(Wait::Broadcast(0), Costs::Steady(0), 2)]],
                )],
                ..task()
            }),
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                priority: Priority::High,
                script: vec![Op::Timeout {
                    ms: 0,
                    script: vec![Op::AwaitTask(
                        Box::new(TaskSpec {
                            destructor: Some(Destructor {
                                cost: 0,
                                act: None,
                                spawns: true,
                                panics: false,
                            }),
                            ..task()
                        }),
                        0,
                    )],
                    cost: 0,
                }],
                ..task()
            }),
            Move::Act(Act::MaxShare(2, 0.0)),
            Move::Replace(
                1,
                TaskSpec {
                    priority: Priority::High,
                    first_cost: 3000,
                    script: vec![
                        Op::All(
                            Combinator::Plain,
                            vec![vec![Op::WithPermit(0, Wait::YieldFrame, 0)]],
                        ),
                        Op::Steps(Wait::YieldFrame, Costs::Steady(0), 1),
                    ],
                    ..task()
                },
            ),
            frame(2000),
            frame(0),
            frame(1),
        ],
        ending: Ending::Finish { budget: 0, rival: None, churn: None },
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn refused_branches_of_nested_sets_keep_their_order() {
    let program = Program {
        overdue_after: 8,
        external_pool: false,
        moves: vec![
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                overhead: 1,
                script: vec![Op::Beside(
                    Combinator::Unordered,
                    Rival(Wait::Paced(None), Costs::Steady(100)),
                    vec![Op::Expedite(vec![
                        Op::Beside(
                            Combinator::Plain,
                            Rival(Wait::YieldIfNeeded, Costs::Steady(900)),
                            vec![
                                Op::Steps(Wait::YieldFrame, Costs::Steady(0), 3),
                                Op::Steps(Wait::Frames, Costs::Steady(1500), 2),
                            ],
                        ),
                        Op::Beside(
                            Combinator::Unordered,
                            Rival(Wait::Paced(None), Costs::Steady(100)),
                            vec![Op::Steps(Wait::YieldNow, Costs::Steady(0), 1)],
                        ),
                    ])],
                )],
                ..task()
            }),
            frame(2000),
        ],
        ending: Ending::Finish {
            budget: 2000,
            rival: Some((Priority::High, Rival(Wait::Paced(None), Costs::Steady(100)))),
            churn: None,
        },
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn short_overdue_turns_under_a_share_make_way_for_others() {
    let program = Program {
        overdue_after: 8,
        external_pool: false,
        moves: vec![
            Move::Spawn(task()),
            Move::Act(Act::MinShare(1, 0.1)),
            frame(2000),
            frame(2000),
            Move::Spawn(TaskSpec {
                group: Some(0),
                slice: Some(0),
                overhead: 1,
                script: vec![Op::Beside(
                    Combinator::Plain,
                    Rival(Wait::Phase(0), Costs::Steady(100)),
                    vec![Op::Expedite(vec![Op::AwaitTask(Box::new(task()), 0)])],
                )],
                ..task()
            }),
        ],
        ending: Ending::Finish {
            budget: 0,
            rival: Some((Priority::Normal, Rival(Wait::YieldNow, Costs::Steady(100)))),
            churn: None,
        },
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_flush_serves_every_task_that_has_polled_a_shared_job() {
    let program = Program {
        overdue_after: 8,
        external_pool: true,
        moves: vec![
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                script: vec![Op::AwaitGroup(
                    vec![
                        TaskSpec {
                            script: vec![
                                Op::Spawn(Box::new(TaskSpec {
                                    script: vec![Op::Beside(
                                        Combinator::Plain,
                                        Rival(Wait::YieldIfNeeded, Costs::Steady(300)),
                                        vec![Op::AwaitShared(
                                            1,
                                            vec![Op::Steps(Wait::Job(job()), Costs::Steady(0), 1)],
                                        )],
                                    )],
                                    ..task()
                                })),
                                Op::Spawn(Box::new(task())),
                            ],
                            ..task()
                        },
                        TaskSpec {
                            script: vec![Op::Replace(
                                2,
                                Box::new(TaskSpec {
                                    script: vec![Op::Spawn(Box::new(TaskSpec {
                                        priority: Priority::Low,
                                        script: vec![
                                            Op::WithPermit(0, Wait::YieldFrame, 0),
                                            Op::AwaitShared(
                                                1,
                                                vec![Op::Steps(
                                                    Wait::YieldIfNeeded,
                                                    Costs::Steady(0),
                                                    1,
                                                )],
                                            ),
                                        ],
                                        ..task()
                                    }))],
                                    ..task()
                                }),
                            )],
                            ..task()
                        },
                    ],
                    0,
                )],
                ..task()
            }),
            frame(20000),
            Move::Spawn(task()),
            frame(2000),
            Move::Spawn(task()),
            Move::Act(Act::CancelInPlace(2)),
            Move::Flush,
        ],
        ending: Ending::Quit,
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_flush_wakes_the_branch_that_becomes_the_head() {
    let program = Program {
        overdue_after: 8,
        external_pool: true,
        moves: vec![
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                first_cost: 1500,
                script: vec![Op::Replace(
                    0,
                    Box::new(TaskSpec {
                        overhead: 1,
                        first_cost: 300,
                        script: vec![Op::Beside(
                            Combinator::Unordered,
                            Rival(Wait::YieldNow, Costs::Steady(1500)),
                            vec![Op::First(
                                Combinator::Plain,
                                vec![vec![Op::Steps(Wait::Job(job()), Costs::Steady(0), 2)]],
                            )],
                        )],
                        ..task()
                    }),
                )],
                ..task()
            }),
            frame(2000),
            Move::FlushUntil(2000),
            Move::ResumeUntil(2000),
            Move::FlushUntil(1),
            frame(2000),
        ],
        ending: Ending::Quit,
    };
    assert_eq!(play(&program).err(), None);
}

#[test]
fn a_head_behind_a_refused_wrapper_can_be_reached_again() {
    let program = Program {
        overdue_after: 8,
        external_pool: false,
        moves: vec![
            Move::Spawn(task()),
            Move::Spawn(TaskSpec {
                script: vec![Op::All(
                    Combinator::Unordered,
                    vec![vec![Op::Beside(
                        Combinator::Plain,
                        Rival(Wait::Phase(0), Costs::Steady(100)),
                        vec![Op::Expedite(vec![Op::Steps(
                            Wait::UntilSignal(0),
                            Costs::Steady(10),
                            3,
                        )])],
                    )]],
                )],
                ..task()
            }),
        ],
        ending: Ending::Finish { budget: 1, rival: None, churn: None },
    };
    assert_eq!(play(&program).err(), None);
}
