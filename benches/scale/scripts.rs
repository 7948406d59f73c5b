//! Crowds of scripts that wait for one thing.

use std::iter;

use framewise::{Broadcast, Phase, Semaphore};

use crate::rig::{Figures, Rig};

pub fn listeners(tasks: usize) -> Figures {
    let (mut rig, event) = (Rig::new(), Broadcast::new());
    for _ in 0..tasks {
        let (done, event) = (rig.done.clone(), event.clone());
        let task = async move {
            while event.wait().await.is_some() {
                done.add();
            }
        };
        rig.executor.spawn(task).detach();
    }
    rig.settle();
    for _ in 0..2 {
        rig.call(|| event.emit(()));
        rig.complete(tasks);
    }
    rig.figures
}

pub fn phase(tasks: usize) -> Figures {
    let (mut rig, phase) = (Rig::new(), Phase::new());
    for _ in 0..tasks {
        let (done, phase) = (rig.done.clone(), phase.clone());
        let task = async move {
            loop {
                phase.wait().await;
                done.add();
            }
        };
        rig.executor.spawn(task).detach();
    }
    rig.settle();
    for _ in 0..2 {
        rig.complete_by(tasks, |executor, deadline| executor.run_phase(&phase, deadline));
    }
    rig.figures
}

/// All wait before the first permit is free, and each gives its own straight back.
pub fn semaphore(tasks: usize) -> Figures {
    let (mut rig, semaphore) = (Rig::new(), Semaphore::new(24));
    let permits: Vec<_> = iter::from_fn(|| semaphore.try_acquire()).collect();
    for _ in 0..tasks {
        let (done, semaphore) = (rig.done.clone(), semaphore.clone());
        let task = async move {
            let _permit = semaphore.acquire().await;
            done.add();
        };
        rig.executor.spawn(task).detach();
    }
    rig.settle();
    drop(permits);
    rig.complete(tasks);
    rig.figures
}
